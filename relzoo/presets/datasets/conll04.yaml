class: relzoo.data.CoNLL04
family: files
summary: CoNLL04, news sentences. Downloaded, or read from --data.root.
