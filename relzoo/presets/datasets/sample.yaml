class: relzoo.data.Sample
family: semeval
summary: 480 model-written sentences that ship with relzoo, already parsed.
settings:
  data.batch_size: 16
