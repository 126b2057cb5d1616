"""The routes. Rules that anything else needs too are in the packages that they call."""
