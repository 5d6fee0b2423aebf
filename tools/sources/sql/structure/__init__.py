"""Tables, foreign keys and triggers as they are now. They are read again for each write."""
