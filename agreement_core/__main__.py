from agreement_core.cli import main

main()
