from askfirst.bot.cli import main

main()
