from contextlib import closing

import pytest

from tests.support.servers.collector import Collector


@pytest.fixture
def collector(request):
    with closing(Collector(getattr(request, "param", "http/protobuf"))) as collector:
        yield collector
