"""The code that all the farm's workers share."""
