"""The life cycle of the plugin."""
