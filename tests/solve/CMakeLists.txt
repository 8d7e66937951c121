add_test(NAME admm COMMAND admm)
