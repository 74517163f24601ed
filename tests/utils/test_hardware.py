import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import relzoo
from relzoo._utils.hardware import map_concurrently
from relzoo.data import Sample
from relzoo.models import CNN
from relzoo.testing import build_model


@pytest.fixture(autouse=True)
def restore_thread_count():
    thread_count = torch.get_num_threads()
    yield
    torch.set_num_threads(thread_count)


@pytest.mark.parametrize(("thread_count", "worker_count"), [(1, 1), (2, 2), (6, 3), (8, 4)])
def test_workers_divide_the_threads_and_keep_the_order(thread_count, worker_count):
    torch.set_num_threads(thread_count)
    barrier = threading.Barrier(worker_count, timeout=30)

    def get_thread_count(index):
        barrier.wait()
        return index, torch.get_num_threads()

    expected = [(index, thread_count // worker_count) for index in range(12)]
    assert map_concurrently(get_thread_count, range(12)) == expected


def test_an_error_is_raised_and_new_threads_get_the_original_thread_count():
    torch.set_num_threads(2)
    with pytest.raises(ZeroDivisionError):
        map_concurrently(lambda value: 1 / value, [1, 2, 0, 3])
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(torch.get_num_threads).result() == 2


def test_concurrent_prediction_equals_serial_prediction_and_keeps_the_training_mode():
    examples = Sample().examples("train")[:60]
    model = build_model(relzoo.create_model("c-gcn", vectors="random", word_size=8, lstm_size=4), examples).train()
    predictor, results = relzoo.Predictor(model, device="cpu", precision="32", max_tokens=40), []
    assert predictor.backend.can_run_concurrently()
    for thread_count in (1, 4):
        torch.set_num_threads(thread_count)
        results.append(predictor.logits(examples))
    assert (results[0] == results[1]).all()
    assert all(module.training for module in model.modules())


class StatefulCNN(CNN):
    def forward(self, batch):
        self.batch = batch
        time.sleep(0.002)  # lets another thread replace `self.batch`
        return super().forward(self.batch)


def test_a_subclass_that_stores_the_batch_predicts_the_same_on_several_threads():
    examples = Sample().examples("train")[:60]
    model = build_model(StatefulCNN(vectors="random", word_size=8), examples)
    predictor = relzoo.Predictor(model, device="cpu", precision="32", batch_size=5)
    torch.set_num_threads(1)
    expected = predictor.logits(examples)
    torch.set_num_threads(2)
    torch.testing.assert_close(predictor.logits(examples), expected)


def test_a_forward_hook_prevents_concurrent_batches():
    predictor = relzoo.Predictor(build_model(CNN(vectors="random"), Sample().examples("val")), device="cpu")
    assert predictor.backend.can_run_concurrently()
    predictor.model.embed.register_forward_hook(lambda *_: None)
    assert not predictor.backend.can_run_concurrently()
