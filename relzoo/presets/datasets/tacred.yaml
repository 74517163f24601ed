class: relzoo.data.Tacred
family: tacred
summary: TACRED, from your licensed copy in --data.root.
