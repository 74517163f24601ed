class: relzoo.data.TacRev
family: tacred
summary: TACRED in --data.root, with TACREV's corrected validation and test labels.
