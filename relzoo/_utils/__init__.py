"""Infrastructure that is independent of relation classification: files, cache, downloads and hardware."""
