"""A test that is a few lines of shell, so that the toy suite needs no other module."""

def _script(ctx):
    program = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(program, "#!/bin/sh\n" + ctx.attr.text + "\n", is_executable = True)
    return [DefaultInfo(executable = program)]

script_test = rule(implementation = _script, test = True, attrs = {"text": attr.string()})
