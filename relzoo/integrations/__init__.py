"""Adapters to other libraries. Each module imports its library on use."""
