"""`/askfirst …` and App Home. Both are seen only by the person who asks."""
