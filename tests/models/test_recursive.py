"""The level-by-level tree models against their papers' equations, one node at a time."""

import pytest
import torch
from models.zoo import EXAMPLES, build_randomized, create_tiny_model, disable_text_order, make_parsed_example

from relzoo.data import Sample
from relzoo.testing import compute_logits

SENTENCES = [
    *Sample().examples("train")[:20],
    make_parsed_example("mayor hospital", (0, 1), (1, 2), [1, -1]),
    make_parsed_example("the larger ferry propellers on Tuesday", (2, 3), (1, 4), [3, 3, 3, -1, 3, 4]),
]


def prune_tree(tokens, k):
    """The root of the pruned tree, and the children of each of its nodes."""
    chains = []
    for node in range(len(tokens.heads)):
        chains.append([node])
        while tokens.heads[chains[-1][-1]] >= 0:
            chains[-1].append(tokens.heads[chains[-1][-1]])
    root, nodes_in_tree = tokens.heads.index(-1), set(range(len(chains)))
    if k is not None:
        entity_chains = [chains[node] for node in (*range(*tokens.subject), *range(*tokens.object))]
        root = next(node for node in entity_chains[0] if all(node in chain for chain in entity_chains))
        path = {node for chain in entity_chains for node in chain[: chain.index(root) + 1]}
        nodes_in_tree = {node for node in nodes_in_tree if path & set(chains[node][: k + 1])}
    return root, {
        node: [child for child in sorted(nodes_in_tree) if tokens.heads[child] == node] for node in nodes_in_tree
    }


def compute_tree_lstm_reference(model, example, k):
    batch, (root, children) = model.featurizer.encode([example]).batch(), prune_tree(example.tokens, k)
    x, labels, size = model.embed(batch)[0], model.deprels(batch.deprels)[0], model.hparams.hidden_size
    states = {}

    def visit(node):
        child_cells = [(child, visit(child)) for child in children[node]]
        input_gates = model.from_input(x[node])
        total = sum((states[child] for child, _ in child_cells), torch.zeros(size))
        i, o, g = (input_gates[: 3 * size] + model.from_children(total)).chunk(3)
        cell = i.sigmoid() * g.tanh()
        for child, child_cell in child_cells:
            forget = input_gates[3 * size :] + model.forget_child(torch.cat([states[child], labels[child]]))
            cell = cell + forget.sigmoid() * child_cell
        states[node] = o.sigmoid() * cell.tanh()
        return cell

    visit(root)
    groups = children, range(*example.tokens.subject), range(*example.tokens.object)
    return model.classify(torch.cat([torch.stack([states[node] for node in nodes]).amax(0) for nodes in groups]))


def compute_mv_rnn_reference(model, example, k):
    batch, (root, children) = model.featurizer.encode([example]).batch(), prune_tree(example.tokens, k)
    words = batch.words[0]
    vectors, matrices = model.project(model.embed(words)).tanh(), model.compute_word_matrices(words).transpose(1, 2)

    def visit(node):
        phrase = vectors[node], matrices[node]
        for child in sorted(children[node], key=lambda child: abs(child - node)):
            (a, A), (b, B) = (visit(child), phrase) if child < node else (phrase, visit(child))
            vector = model.compose_vectors(torch.cat([B @ a, A @ b])).tanh()
            phrase = vector, model.compose_matrices.weight @ torch.cat([A, B])
        return phrase

    lexical = torch.cat([vectors, model.wordnet(batch)[0]], -1) if model.wordnet else vectors
    entities = [lexical[slice(*span)].mean(0) for span in (example.tokens.subject, example.tokens.object)]
    return model.classify(torch.cat([visit(root)[0], *entities]))


@pytest.mark.parametrize("k", [0, 1, None])
@pytest.mark.parametrize(
    ("name", "compute_reference"), [("tree-lstm", compute_tree_lstm_reference), ("mv-rnn", compute_mv_rnn_reference)]
)
def test_levels_give_the_logits_and_gradients_of_the_recursive_reference(name, compute_reference, k):
    model = disable_text_order(build_randomized(create_tiny_model(name, prune=k), EXAMPLES)).eval()
    expected = torch.stack([compute_reference(model, example, k) for example in SENTENCES])
    torch.testing.assert_close(compute_logits(model, SENTENCES), expected)

    outputs = model(model.featurizer.encode(SENTENCES).batch()), expected
    gradients = [torch.autograd.grad(output.square().mean(), list(model.parameters())) for output in outputs]
    torch.testing.assert_close(*gradients)
