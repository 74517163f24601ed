class: relzoo.data.SemEval
family: semeval
summary: SemEval-2010 Task 8. Downloaded, or read from --data.root.
