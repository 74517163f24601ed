description: Every model of the zoo, on the same data and seeds.
grid:
  preset: all
base: c-gcn
seeds: 3
