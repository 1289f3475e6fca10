from comosearch.cli import main

main()
