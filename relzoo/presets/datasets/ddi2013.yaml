class: relzoo.data.DDI2013
family: files
summary: DDI-2013, drug interactions. Downloaded, or read from --data.root.
