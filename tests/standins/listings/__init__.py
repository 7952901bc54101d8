"""Clusters that can only be listed, of any size: for the inventory's unit tests and its benchmark."""
