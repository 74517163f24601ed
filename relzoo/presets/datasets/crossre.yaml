class: relzoo.data.CrossRE
family: files
summary: CrossRE, in the domain --data.domain. Downloaded, or read from --data.root.
