"""Sources of tools. Each type is a plug-in, with a `settings.py` and a `source.py`."""
