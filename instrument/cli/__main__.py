from smearscan.instrument.cli.main import main

main()
