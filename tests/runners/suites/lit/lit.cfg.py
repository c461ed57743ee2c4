import lit.formats

config.name = "TOY"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
