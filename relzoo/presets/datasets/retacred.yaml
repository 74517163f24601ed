class: relzoo.data.ReTacred
family: tacred
summary: TACRED in --data.root, with Re-TACRED's labels.
