"""The server that gives a coding agent our tools, over the Model Context Protocol."""
