"""The codec by itself. tests/e2e/test_encrypted.py has it on a real history."""

import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.exceptions import ApplicationError

from doggedly.host.secrets.encryption import Codec, Undecryptable, data_converter
from doggedly.host.secrets.keys import KEYS_VARIABLE, read_keys
from doggedly.host.secrets.shell_env import load_env, save_env
from doggedly.host.settings import Settings
from doggedly.model.errors import SetupError

OLD, NEW = (base64.b64encode(bytes([byte]) * 32).decode() for byte in (1, 2))
PLAIN = Payload(metadata={"encoding": b"json/plain"}, data=b'"marzipan"')


@pytest.fixture
def converter(monkeypatch):
    def with_keys(keys):
        monkeypatch.setenv(KEYS_VARIABLE, keys)
        return data_converter()

    return with_keys


async def test_the_first_key_encrypts_and_any_decrypts(converter):
    before, after = await converter(OLD).encode(["a"]), await converter(f"{NEW}, {OLD}\n").encode(["b"])
    assert await converter(f"{OLD},{NEW}").decode([*before, *after, PLAIN]) == ["a", "b", "marzipan"]
    assert await converter(NEW).decode(after) == ["b"]
    for keys, words in ((NEW, "has only"), ("", "is not set")):
        with pytest.raises(Undecryptable, match=f"{KEYS_VARIABLE} {words}"):
            await converter(keys).decode(before)


async def test_equal_values_look_different(converter):
    one, other = await converter(OLD).encode(["marzipan", "marzipan"])
    assert one.data != other.data
    assert b"marzipan" not in one.SerializeToString()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(place=st.integers(0, 60), cut=st.booleans())
async def test_a_changed_value_is_refused(place, cut):
    codec = Codec({"k": bytes(32)})
    [sealed] = await codec.encode([PLAIN])
    head, tail = sealed.data[:place], sealed.data[place:]
    sealed.data = head if cut else head + bytes([tail[0] ^ 1]) + tail[1:]
    with pytest.raises(Undecryptable, match="was changed"):
        await codec.decode([sealed])


async def test_a_failure_and_its_causes_are_sealed_also_when_passed_on(converter):
    sealing, error = converter(OLD), ApplicationError("marzipan one", "marzipan two")
    error.__cause__ = ValueError("marzipan three")
    for _ in range(2):
        await sealing.encode_failure(error, failure := Failure())
        assert b"marzipan" not in failure.SerializeToString()
        error = await sealing.decode_failure(failure)
        assert (error.message, error.details[0]) == ("marzipan one", "marzipan two")
        assert error.cause.message == "marzipan three"


@pytest.mark.parametrize("keys", ["hunter2", f"{OLD},{NEW[4:]}", " , ", "é" * 44])
def test_a_bad_key_is_refused_and_not_repeated(converter, keys):
    with pytest.raises(SetupError, match="openssl rand") as refusal:
        converter(keys)
    assert keys[-20:] not in str(refusal.value)


def test_no_run_is_given_the_keys(monkeypatch, tmp_path):
    monkeypatch.setenv(KEYS_VARIABLE, OLD)
    home = Settings(home=tmp_path)
    save_env(home, "from-a-shell", {KEYS_VARIABLE: OLD, "A": "b"})
    assert load_env(home, "from-a-shell") == {"A": "b"}
    assert KEYS_VARIABLE not in load_env(home, "from-a-bare-client")
    assert len(read_keys()) == 1
