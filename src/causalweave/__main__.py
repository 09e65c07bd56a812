"""`python -m causalweave`."""

from causalweave.cli.app import main

if __name__ == "__main__":
    main()
