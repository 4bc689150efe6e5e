from swarmsweep.cli.main import main

main()
