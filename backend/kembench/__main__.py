from kembench.cli.main import main

main()
