class: relzoo.data.SciERC
family: files
summary: SciERC, scientific abstracts. Downloaded, or read from --data.root.
