"""The dock panel, for the two steps that need an analyst's eye."""
