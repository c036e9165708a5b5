\getenv password CONSOLE_PASSWORD
CREATE ROLE countersign LOGIN PASSWORD :'password';
