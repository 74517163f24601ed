"""Tokens, parses and word vectors. torch, Stanza and spaCy are imported on first use."""
