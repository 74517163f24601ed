class: relzoo.models.EntityMarkerModel
family: transformer
summary: A transformer's states at the markers that open the entities
citation:
  authors: Baldini Soares et al.
  year: 2019
  title: "Matching the Blanks: Distributional Similarity for Relation Learning"
  url: https://aclanthology.org/P19-1279
published: {semeval: 89.2, tacred: 70.1}
notes: >-
  The scores are BERT-large's, without the paper's matching-the-blanks pretraining. They have not
  been checked against the paper.
settings:
  data.mask_entities: false
tuned:
  data.batch_size: 32
  trainer.max_epochs: 5
  files:
    auto_epochs.min_steps: 300
    auto_epochs.max_steps: 6000
paper:
  model.encoder: google-bert/bert-large-uncased
  model.markers: tokens
  model.freeze_pieces: false
  model.optimizer: adam
  model.lr: 3.0e-5
  data.batch_size: 64
  trainer.max_epochs: 5
