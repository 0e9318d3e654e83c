"""The pages. They need no build step, load nothing from elsewhere, and work without their one script."""
