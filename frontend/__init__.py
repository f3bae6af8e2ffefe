"""Templates, styles and scripts of the pages. There is no build step."""
