"""The state that trials start from: how it is built, cached and kept from ageing."""
