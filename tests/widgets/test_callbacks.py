from contextlib import nullcontext
from threading import Event

import ipywidgets as ui
import numpy as np
import pytest

from nglab import InputError
from nglab.algorithms import NeuralGas
from nglab.widgets.callbacks import LatestJob, follow


def test_requests_that_are_overtaken_never_run():
    slider, seen, started, release = ui.IntSlider(), [], Event(), Event()

    def job():
        seen.append(slider.value)
        started.set()
        release.wait()

    latest = LatestJob(job)
    follow(latest.request, slider)
    slider.value = 1
    started.wait()
    for value in range(2, 50):
        slider.value = value
    release.set()
    latest.wait()
    assert seen == [1, 49]


def test_a_newer_request_stops_a_fit_under_way():
    outcomes, started, overtaken = [], Event(), Event()

    def job():
        outcomes.append("started")
        started.set()
        overtaken.wait()
        NeuralGas(2, n_steps=100).fit(np.arange(9.0)[:, None])
        outcomes.append("fitted")

    latest = LatestJob(job)
    latest.request()
    started.wait()
    latest.request()
    overtaken.set()
    latest.wait()
    assert outcomes == ["started", "started", "fitted"]
    assert latest.message.value == ""


def test_an_error_shows_as_text_until_the_job_succeeds():
    errors = [KeyError("<b>"), InputError("Ask for fewer.")]

    def job():
        if errors:
            raise errors.pop(0)

    latest, shown = LatestJob(job), []
    for kind in (KeyError, InputError, None):
        latest.request()
        with pytest.raises(kind) if kind else nullcontext():
            latest.wait()
        shown.append(latest.message.value)
    assert 'nglab-error"' in shown[0] and "KeyError: &#x27;&lt;b&gt;" in shown[0]
    assert ">Ask for fewer.<" in shown[1]
    assert shown[2] == ""
