"""llama.cpp's own grammar parser and matcher, from the library that runs the embedded model."""

import ctypes
from ctypes import c_bool, c_char_p, c_size_t, c_uint32, c_void_p

import pytest
import xllamacpp.xllamacpp

_LIBRARY = ctypes.CDLL(xllamacpp.xllamacpp.__file__)


def _function(symbol, result, *arguments):
    """They are C++ functions, and so go by their mangled names."""
    if not hasattr(_LIBRARY, symbol):
        pytest.skip("This build of llama.cpp does not export its grammar functions.", allow_module_level=True)
    return ctypes.CFUNCTYPE(result, *arguments)((symbol, _LIBRARY))


_parse = _function(
    "_Z23llama_grammar_init_implPK11llama_vocabPKcS3_bPS3_mPKim",
    *(c_void_p, c_void_p, c_char_p, c_char_p, c_bool, c_void_p, c_size_t, c_void_p, c_size_t),
)
_accept = _function("_Z20llama_grammar_acceptP13llama_grammarj", None, c_void_p, c_uint32)
_stacks = _function("_Z24llama_grammar_get_stacksP13llama_grammar", c_void_p, c_void_p)
_free = _function("_Z23llama_grammar_free_implP13llama_grammar", None, c_void_p)


class _Vector(ctypes.Structure):
    _fields_ = (("begin", c_size_t), ("end", c_size_t), ("capacity", c_size_t))


def accepts(grammar, text):
    state = _parse(None, grammar.encode(), b"root", False, None, 0, None, 0)
    assert state, f"llama.cpp cannot parse this grammar:\n{grammar}"
    try:
        for character in text:
            _accept(state, ord(character))
        # Each stack is one way to go on. An empty one means that the text may end here.
        stacks = _Vector.from_address(_stacks(state))
        each = map(_Vector.from_address, range(stacks.begin, stacks.end, ctypes.sizeof(_Vector)))
        return any(stack.begin == stack.end for stack in each)
    finally:
        _free(state)
