"""Builders that several readers share."""
