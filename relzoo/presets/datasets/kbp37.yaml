class: relzoo.data.KBP37
family: files
summary: KBP37, sentences with directed relations. Downloaded, or read from --data.root.
