"""The rules: which one decides a call, and who must approve it."""
