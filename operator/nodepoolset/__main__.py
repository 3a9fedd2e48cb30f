from nodepoolset.cli.main import main

main()
