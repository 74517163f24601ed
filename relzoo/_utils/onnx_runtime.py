"""A serialized ONNX graph, run by ONNX Runtime on the CPU."""

from collections.abc import Iterator, Mapping
from functools import partial

import torch
from torch import Tensor

from relzoo.errors import DataError, RelzooError, import_extra

_STATES = "word_states"


class OnnxSession:
    """Runs a graph with as many threads as torch has. `name` identifies it in messages.

    ONNX Runtime runs every node of a graph, whichever output is requested. A graph with the output `word_states` is
    therefore split there into one part for each output, and a caller that has the states can skip the first.
    """

    def __init__(self, graph: bytes, name: str = "the graph") -> None:
        runtime = import_extra("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.log_severity_level = 4  # it also raises the errors that it would print
        self.name = name
        create_session = partial(runtime.InferenceSession, sess_options=options, providers=["CPUExecutionProvider"])
        try:
            session = create_session(graph)
            self._sessions = {node.name: session for node in session.get_outputs()}
            if _STATES in self._sessions:
                # Each session has its own threads, which must not spin while another session runs.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                self._sessions = {output: create_session(part) for output, part in _split_graph(graph)}
        except Exception as error:  # its errors have no common base class
            raise DataError(f"ONNX Runtime cannot load {name}: {get_first_line(error)}") from error

    def compute_logits(self, fields: Mapping[str, Tensor], output_name: str = "logits") -> Tensor:
        """One of the graph's outputs, given the fields that it reads."""
        if _STATES in self._sessions and _STATES not in (output_name, *fields):
            fields = {**fields, _STATES: self.compute_logits(fields, _STATES)}
        try:
            session = self._sessions[output_name]
            [logits] = session.run(
                [output_name], {node.name: fields[node.name].numpy() for node in session.get_inputs()}
            )
        except Exception as error:
            raise RelzooError(f"ONNX Runtime cannot run {self.name}: {get_first_line(error)}") from error
        return torch.from_numpy(logits)


def _split_graph(graph: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield each output's name and subgraph. `word_states` is an input of all the others."""
    onnx = import_extra("onnx", "onnx")
    model = onnx.load_from_string(graph)
    extractor, input_names = onnx.utils.Extractor(model), [node.name for node in model.graph.input]
    for name in (node.name for node in model.graph.output):
        part = extractor.extract_model(input_names + [_STATES] * (name != _STATES), [name])
        yield name, part.SerializeToString()


def get_first_line(error: Exception) -> str:
    """The start of an error's message, for use inside another."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".")
