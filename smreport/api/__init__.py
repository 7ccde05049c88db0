"""The verbs, and the objects that they return.

A verb checks its options and calls the layers below. What there is to say is decided in
`findings`, and how it is said in `compose`.

To add an option:

1. Declare it as `name: Annotated[type, Option(default, check, description)]`, in the verb's own
   TypedDict, or in `options/declarations.py` if verbs share it. The signature and the help follow.
2. Read `options["name"]` in the verb, or in `options/inputs.py` or `options/table.py`, and pass
   it down as plain data. Nothing below `api` sees the options.
3. If it does nothing without some other option, say so with `refuse_idle`.

To add a verb:

1. Write `verbs/<name>.py`, with a TypedDict of its options, a subclass of `Output` and a function
   under `@verb`. `verbs/diagnose.py` is a short example.
2. Export the function and the class from `smreport/__init__.py`, and list the module in
   `tests/test_docs.py`, which runs the docstring's example.
"""
