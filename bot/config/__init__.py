"""The settings file and `.env`: their models, loading, error messages and reloading."""
