"""The tools that askfirst adds to those of the sources. They pass the same gate."""
