"""Compile functions of the IR with no model around them, and compare each call with Python's."""

from dataclasses import replace
from itertools import product

import numpy as np

from neurogen.codegen.environment import environment, kernel_files
from neurogen.codegen.listing import Listing
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Load
from neurogen.ir.program import Program

# Each array starts one element past a multiple of eight bytes: the least alignment of its type.
SOURCE = """
{% import "operations/statements.j2" as statements %}
#include "test_kernels.h"
void receive_bytes(void *to, unsigned count), reply_bytes(const void *from, unsigned count);
{% for table in listing.tables if not table.name.startswith("starting_") %}
{% include "library/table.j2" %}{% endfor %}

{% macro placed(it, name) %}
    {{ it.storage | c }} before_{{ name }} __attribute__((aligned(8)));
    {{ it.storage | c }} {{ name }}{{ "[%d]" % (it.bytes // it.storage.bytes) if it.shape }};
{% endmacro %}
typedef struct {
    char unused;
{% for field in program.state %}{{ placed(field, field.name) }}{% endfor %}
} state_t;
state_t the_state;

{% macro define(scope, name, state) %}
{% set result = scope.function.result %}
static {{ scope.returned.storage | c if scope.returned else "void" }} {{ name }}({{ state }}
    {%- for it in scope.function.parameters -%}
    const {{ it.storage | c }} {{ it.name }}{{ "[%d]" % it.size if it.shape }},
    {%- endfor %} {{ result.storage | c }} {{ scope.out }}[{{ result.size }}])
{
    {{ "(void)self; " if state }}(void){{ scope.out }};
    {{ statements.body(scope) | indent }}
}
{% endmacro %}
{% for scope in listing.helpers %}
{{ define(scope, scope.function.name, "const state_t *self, " if scope.function.stateful else "") }}
{% endfor %}

{% for scope in listing.entries %}
{% set function, result = scope.function, scope.function.result %}
{{ define(scope, "entry%d" % loop.index0, "state_t *self, ") }}
void call{{ loop.index0 }}(void)
{
    struct {
{% for it in function.parameters %}{{ placed(it, it.name) }}{% endfor %}
{{ placed(result, "out") }}{{ placed(scope.returned, "returned") if scope.returned }}
    } room;
    uint8_t sets_state, in_place;
    receive_bytes(&sets_state, 1);
    receive_bytes(&in_place, 1);
{% for it in function.parameters %}
    receive_bytes(&room.{{ it.name }}, {{ it.bytes }});
{% endfor %}
{% for field in function.fields %}
    receive_bytes(&the_state.{{ field.name }}, sets_state ? {{ field.bytes }} : 0);
{% endfor %}
    void *out = in_place ? (void *)&room.{{ alias(function) }} : (void *)&room.out;
    {{ "room.returned = " if scope.returned }}entry{{ loop.index0 }}(&the_state,
        {% for it in function.parameters %}room.{{ it.name }}, {% endfor %}out);
    reply_bytes(out, {{ result.bytes if result.shape else 0 }});
{% if scope.returned %}
    reply_bytes(&room.returned, {{ scope.returned.bytes }});
{% endif %}
{% for field in function.fields %}
    reply_bytes(&the_state.{{ field.name }}, {{ field.bytes }});
{% endfor %}
}
{% endfor %}
"""


def program_of(*functions):
    state = dict.fromkeys(field for function in functions for field in function.fields)
    return Program({function.name: function for function in functions}, tuple(state))


def alias(function):
    """A parameter whose array a caller could pass for the result too."""
    form = function.result.storage, function.result.size
    alike = [it.name for it in function.parameters if it.shape and (it.storage, it.size) == form]
    return alike[-1] if alike else "out"


def files_of(program):
    listing = Listing(program)
    source = environment().overlay(autoescape=False).from_string(SOURCE)
    text = source.render(listing=listing, program=program, alias=alias)
    return {**kernel_files("test", listing), "cases.c": text}


def values(node, call, random):
    """The two extremes, then any mix of them, then numbers of every magnitude."""
    shape = node.shape or (1,)
    low, high = (np.broadcast_to(end.astype(np.int64), shape) for end in (node.lows, node.highs))
    if call < 4:
        return (low, high)[call >> isinstance(node, Load) & 1]
    shifts = random.integers(0, node.storage.bits + 2, shape) * (call % 4 > 0)
    mixed = (random.integers(low, high, endpoint=True) >> shifts).clip(low, high)
    ends = np.where(random.random(shape) < 0.5, low, high)
    return np.where(random.random(shape) < 0.3 * (call % 2), ends, mixed)


def raw(node, codes):
    return np.asarray(codes).astype(node.storage.name).tobytes()


def prepared(program, calls=12, in_a_row=1):
    """The files, the requests, and each call's reply. State is set once in `in_a_row` calls."""
    random, interpreter = np.random.default_rng(0), Interpreter(program.state)
    requests, replies = b"", []
    for call, function in product(range(calls), program.functions.values()):
        arguments = [values(it, call, random) for it in function.parameters]
        sets_state = call % in_a_row == 0
        state = {it: values(Load(it), call, random) for it in function.fields if sets_state}
        given = *zip(function.parameters, arguments, strict=True), *state.items()
        requests += bytes([sets_state, call % 3 == 2]) + b"".join(raw(*it) for it in given)
        interpreter.memory |= state
        returned = b""
        if function.return_value:
            row = (it[None] for it in arguments)
            (value,) = interpreter.rows(function, *row, write=[False], return_value=True)
            returned = raw(function.return_value, value)
        reply = raw(function.result, interpreter.call(function, *arguments)) + returned
        reply += b"".join(raw(it, interpreter.memory[it]) for it in function.fields)
        replies.append((f"{function.note or function.name}, call {call}", reply))
    return files_of(program), len(program.functions), requests, replies


def first_difference(preparation, tools, flags, folder):
    files, count, requests, replies = preparation
    for name, text in files.items():
        (folder / name).write_text(text)
    calls = [f"call{n}" for n in range(count)]
    driver = f"""#include "test-port.h"
        void receive_bytes(void *to, unsigned count) {{ receive(to, count); }}
        void reply_bytes(const void *from, unsigned count) {{ reply(from, count); }}
        void {"(void), ".join(calls)}(void);
        PORT_MAIN {{ PORT_OPEN(); for (;;) {{ {"(); ".join(calls)}(); }} }}"""
    flags = ["-Wall", "-Wextra", "-Wshadow", "-Werror", *flags.split()]
    got = replace(tools, flags=flags).run(folder, driver, requests)
    for label, reply in replies:
        if not got.startswith(reply):
            return label
        got = got[len(reply) :]
    return None
