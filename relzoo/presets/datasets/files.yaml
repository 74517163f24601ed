class: relzoo.data.Files
family: files
summary: Your own files in any format, from --data.train and optionally --data.val and --data.test.
