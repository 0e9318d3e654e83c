"""The farm's web pages, which need no build step, load nothing from elsewhere, and work without their scripts."""
