PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE askfirst_migrations (version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL);
INSERT INTO "askfirst_migrations" VALUES(1,1.79837610233599376682e+09);
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL,
    event TEXT NOT NULL,
    actor TEXT,
    requester TEXT,
    conversation_id BIGINT,
    call_id BIGINT,
    tool TEXT,
    state TEXT,
    digest TEXT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO "audit" VALUES(1,1.79837610236282157902e+09,'settings changed',NULL,NULL,NULL,NULL,NULL,NULL,'10a867c0767c71d940826cca30c39ea6aae8135ac3d62d6ff07518b841d3d10b','ecbe16c47d7dfdfe915fd501541b383969842e78ab921eeb31d65f98e7560bb0');
INSERT INTO "audit" VALUES(2,1.79837610240036487583e+09,'asked','URITA',NULL,1,NULL,NULL,NULL,'e70b0e57161172db8ce4ebab99cc6f259b61c39cf823019a837f6920a1c7c1d2','4a521ac18d56c7b062d47a5bbc3c93d103cfe733dcaaf7186c7a37405c9734fa');
INSERT INTO "audit" VALUES(3,1.79837610262990760801e+09,'proposed','URITA','URITA',1,1,'close_account','pending','fcc9e95440efeff0f2b6e1595d40a402184f54df924adc070db7289944534e5d','131047aed9e3dbcbc81189c6951d4608201c7d4beeb59c1b7463cd2679d275d7');
INSERT INTO "audit" VALUES(4,1.79837610266664195066e+09,'voted','UFINN','URITA',1,1,'close_account','pending','7259222833414ba2353389f6a91bc92cfeed81db4c20276fd5286f1f696d9268','739b531dfe8032b4473868597de30edb919db76033a7b77e157fcc4480ba631f');
INSERT INTO "audit" VALUES(5,1.79837610268957304952e+09,'asked','URITA',NULL,2,NULL,NULL,NULL,'a51bfad105abf3ae69b225150fd56bf9e3bb05ed87a08d0e3b4000a9f1a7cbbe','3eb86adc79eb8fd8efe4d012bffdd1f857b07721c63ee14f7587b61f9303aaf0');
INSERT INTO "audit" VALUES(6,1.79837610272189712522e+09,'proposed','URITA','URITA',2,2,'reprice','pending','639ee4a60b12e0a5584d4efbc276f6da0dd941bc993efe623807c91b24059e15','ec6ffbc1a89f0e34e8aa1f4a77ac15dadd30baa5b1addd789cd62ea4e78a18b4');
INSERT INTO "audit" VALUES(7,1.79837610272189712522e+09,'proposed','URITA','URITA',2,3,'pay','pending','990938b9c3c80450b49efd2fc6c6e9e8e5a7ee8c025b421b8777f3e224a4ffe4','8fcd4af69ea7eed07f6fa47d3f9461fdccc5c1aea75510b363155f0d024c3ec9');
INSERT INTO "audit" VALUES(8,1.79837610276487874991e+09,'asked','URITA',NULL,3,NULL,NULL,NULL,'ad1150a8c94d9ac73a746db757eb42174d790a15eff941c462c9453407952063','67ee62c9105428f46e7875f3b8d2e15d10257c51b839a5407bd58dc13b7c1d52');
INSERT INTO "audit" VALUES(9,1798376102.79037,'proposed','URITA','URITA',3,4,'reprice','pending','d187fe9e8c0be91014e65db4cf53c56fda64d7a41cf906045edc0b687a2cbb84','1660e1bac53c5ee92296fcd90cfb30fcfde78e45a0a5d918048e714e5861b813');
INSERT INTO "audit" VALUES(10,1.7983761028250780105e+09,'voted','UFINN','URITA',3,4,'reprice','pending','e3dd35f7bc40e0d44dccf9c98e82759ab12068dcfecf5c9c7cc7593293e35366','838d7115c9d9ed34c27593686ae5cc285e397f705b9e279dd761990eb56635ec');
INSERT INTO "audit" VALUES(11,1.7983761028250780105e+09,'approved','UFINN','URITA',3,4,'reprice','approved','a4f9c004a24c4ed4e84d76af69cccb3998effd1815e0ec1d27467bafba8e7269','d05f9ce642550f44604c6551ae425eceae48da39d2a2572baf24a8cfe9d9c33f');
INSERT INTO "audit" VALUES(12,1.79837610283292579651e+09,'running',NULL,'URITA',3,4,'reprice','running','12e7059a6ce9283d85d4a6b3ed861fc5d97b310d9ea392052e6f4f04921c77f6','b644110f7a8a822280e2fb542afa266060c5a2b6a86801aff5b75bee23dd61d0');
INSERT INTO "audit" VALUES(13,1.79837610283579087252e+09,'done',NULL,'URITA',3,4,'reprice','done','a4b3fa96421b14c901dd4d0f540e55a590a1d19cf83491792079e3c16694b321','8d769d49b3f6bb81a924305cc211a31b60b31885a8e86eacea5d8fa900d1aef4');
INSERT INTO "audit" VALUES(14,1798376102.84839,'turn ended',NULL,'URITA',3,NULL,NULL,NULL,'2490adf984f6ead44c40c87f50139238d76ea34502aecd4c615060c87d4a7a9c','d2926e732afb251c9da670ba6889be1209b10618ef60b5604dbbe512c8941fb0');
INSERT INTO "audit" VALUES(15,1.79837610287694954873e+09,'asked','URITA',NULL,4,NULL,NULL,NULL,'3980608114ad92ff4791414b1e4196088ebf9c3db435a1b14a3b221c8e93bcb6','ee2bfbc8ad5f79f4381125a951c72c3b6c378d26311590aeeee40cca9eb64b33');
INSERT INTO "audit" VALUES(16,1.79837610290094089505e+09,'proposed','URITA','URITA',4,5,'reprice','pending','17867fa1cd17bc76a942bcaa2da539991498138da0d371f1bb73625c4264658a','c18df114e7c9fe1c5f5ba3b471d1313e15fbfc28caae1ec577d10cf70477dae5');
INSERT INTO "audit" VALUES(17,1.79837610294262456893e+09,'revised','UFINN','URITA',4,5,'reprice','pending','63527d1599e85f543fb7ff927ddb646c3132ec7944ded11430f2155ba916658b','37bb263623e946f6ab3f3db420a188b39c8d4368339b22c57b013b29e8dbed70');
INSERT INTO "audit" VALUES(18,1.79837610297657418253e+09,'asked','URITA',NULL,5,NULL,NULL,NULL,'61235f1ce1a19794a3b3f71075bc983702cff64dde4bd4dccdb57da117894433','a5097cda7c1377e532835ab575e79830d48443b695abe6493445c3578f32d169');
INSERT INTO "audit" VALUES(19,1.79837610299997186663e+09,'proposed','URITA','URITA',5,6,'pay','pending','badc4a2b3121907e4488def18b8bd7cb851593fd589971c4dc49d19326ee05d1','31403e31676a7824eea59c89ac3e20388c98fa23b52b7ca50b29c78175937e1a');
INSERT INTO "audit" VALUES(20,1.79837610304084897041e+09,'voted against','UFINN','URITA',5,6,'pay','pending','d7a1671d6ac071be5fbd3052870b4b0b067f637ed82d34c828889f1691692176','5cbcded7a61b39853a6013bc04345fa7f2311bace11aa41699b7b31b7f8534ea');
INSERT INTO "audit" VALUES(21,1.79837610304084897041e+09,'denied','UFINN','URITA',5,6,'pay','denied','1dacf213a32ded59e82496e002fe4d1965a220e86fcf3dc8db41460f4f009561','83621648af80f307db97a6501dc8589e63692900795fea39070c49b80495420a');
INSERT INTO "audit" VALUES(22,1.79837610306344223027e+09,'turn ended',NULL,'URITA',5,NULL,NULL,NULL,'2bcc904074fc1fcffdb7d359434879cfd4ba130ad1e1f615a79eb95411e77856','e4de7eb1310f7e4ede0c623774bbc96b2470bda2bbf5a5d21874a78269043571');
INSERT INTO "audit" VALUES(23,1.79837610308541059498e+09,'asked','URITA',NULL,6,NULL,NULL,NULL,'77e60b12962a0cfb0fad31123aef077599a6de773682b1a0f0523d322e8b1f25','25d0dcbdddb4ac123631ebebc30bf665d798f05895876ae96efffed026172a78');
INSERT INTO "audit" VALUES(24,1.7983761031019015312e+09,'proposed','URITA','URITA',6,7,'pay','pending','72e655a1b1401935d422214fe70eb2d02a10618ffdc0b6a7993a96fd387c7fc1','91d2fd26d9104c17f367c2b9162ee0de5119ac930a371ee735621d4c9598493d');
INSERT INTO "audit" VALUES(25,1.79837610317784571652e+09,'voted','UFINN','URITA',6,7,'pay','pending','716596811d851411d4f05ec51928f0ebf8b5820ea5220e0f395229649a9a8ffc','44eb918eedbe3ccf954ef85ba1d2746536b8e42602e6eff75c74369bd5e1bb98');
INSERT INTO "audit" VALUES(26,1.79837610317784571652e+09,'approved','UFINN','URITA',6,7,'pay','approved','2764b2878408adb8a03c965eabdc7ff793ffdef6e851ae7218729695306c6a32','6a035b017e0a11ca6cb9635a93f469aeaf7c35b255ff258557dfe8636119489a');
INSERT INTO "audit" VALUES(27,1.79837610318155169484e+09,'running',NULL,'URITA',6,7,'pay','running','9b1488c430a3deb521d8de553669f09497358e9491356ea0e192d312e4f7b6d5','d51773abdc19e2c379854577d562ddb6e4aaa13053b42572662fcdbed15f719c');
INSERT INTO "audit" VALUES(28,1.79837610346377682691e+09,'unknown',NULL,'URITA',6,7,'pay','unknown','2ec0d9b1fff3aa60544da4c9a6eda26104bf65e07c1a312f6754cd7c2c04cac4','f1cc2fed9d0a87dd1a5c226fc77368994118e222b840e37d2439dfccb3d51a2d');
INSERT INTO "audit" VALUES(29,1.79837610347521734241e+09,'turn ended',NULL,'URITA',6,NULL,NULL,NULL,'7d0906f299b49b8d30850456da5ce6b707b095cb0c4dcb81b4cfbf929fad61ae','442ff597accd8a1d068661534840fc32dc3c1638c9e6c447b7758191b8bb81c2');
INSERT INTO "audit" VALUES(30,1.79837610348357892033e+09,'asked','URITA',NULL,7,NULL,NULL,NULL,'8847a5b5ddc093f3a0778473318b2b64905ff1359a66198ce018730fe89362be','57f3f6bf7f9e6c0d8e15eb028715e614a4b30422ea4542fa2362137f4ed9dfc8');
INSERT INTO "audit" VALUES(31,1.79837610351200175287e+09,'proposed','URITA','URITA',7,8,'pay','pending','138ade8c841c0e7ccce1bbbd955a6bda7927641ca531b87c371cfd76488efa32','fc610053cb1270eb1e66b175f72e05d7b21b98bdef47380648ae351705bf063d');
INSERT INTO "audit" VALUES(32,1.79837610354834985734e+09,'voted','UFINN','URITA',7,8,'pay','pending','e1f942ede54d75ad2cb7cfc204435ea896717084668c29ddcc44f5ac3557597d','15d491ed25609260fe8f6324e48b8ab59f99acbf6f979b73d117af451655de05');
INSERT INTO "audit" VALUES(33,1.79837610354834985734e+09,'approved','UFINN','URITA',7,8,'pay','approved','29147ff04226053f616bc44676ce1a319732a4cf6aa7fe31e353ca97d249f576','64602c6e011fd18a56ecc23f37649a2ab69a91f59e0850846c0c94f31c6f99ee');
INSERT INTO "audit" VALUES(34,1.79837610356625890732e+09,'running',NULL,'URITA',7,8,'pay','running','f126969221bb9db187d619138f94c141c571fb716ddc8a5f6003b0c9b247e58f','b4d1f7db3d7139680a2f0837c5aff33569ea24cbb03c4474ad26d14eb6adff47');
INSERT INTO "audit" VALUES(35,1.7983761037951340676e+09,'unknown',NULL,'URITA',7,8,'pay','unknown','5d466105b874ffcdaee13273b2ea0820d4c29493ef7d10c8d25f4f9eb771ba23','f2e26d2890b9c753104bae6677449316d4f2a15f7eb5ae114b92cc027d14f5bc');
INSERT INTO "audit" VALUES(36,1.79837610381989645956e+09,'turn ended',NULL,'URITA',7,NULL,NULL,NULL,'df38ae54c78dfc357540cbbd1e4b940ba70d67bd0073441452a2f7b9c03c6e9d','d9e633c2972e5303a04becb7f975af8979e6dc346e0b0e6e073c9400e70c867e');
INSERT INTO "audit" VALUES(37,1.79837610384133744236e+09,'settled','ULENA','URITA',7,8,'pay','done','e0dce800a2f57efee50e36b70efd90d7e1873a0ff604161e5c476357193e6727','2c14969e0a69d62f442b09c1d1a32e461b4fc1ac3b7d873723f83059a26ebecc');
INSERT INTO "audit" VALUES(38,1.79837610387127065656e+09,'turn ended',NULL,'URITA',7,NULL,NULL,NULL,'03bbc007dccb8ac5e500843a2169e1b1393f50c4306bb3a111d81a5407fd1168','9ced222883cf4919c00ca80f1ec3ddc831383307cf99aab3b64a7d2ba25898e1');
INSERT INTO "audit" VALUES(39,1.79837610388599205019e+09,'asked','URITA',NULL,8,NULL,NULL,NULL,'a13e8f26f57c83f12cd9be4b72a7269d6b2c132c66e84697757a407997ccd99b','48547e9fbf60e197498f25ac41e779451c3a3f14422162619a8f3b25c39e9eb1');
INSERT INTO "audit" VALUES(40,1.79837610391214704512e+09,'proposed','URITA','URITA',8,9,'pay','pending','4586bc59dceb84a31e9c962a90d7b4faca96b60b2313a78830475a949260485e','5727db09f9392c3b2a48429465ac838061236bed4898ca66a6fbf9ef45ca6ce4');
INSERT INTO "audit" VALUES(41,1.79837610394150876997e+09,'voted','UFINN','URITA',8,9,'pay','pending','3599313b9961e2eb7ffd79a002d290992e89f3ffaaed451dcd82dd929191776a','1906f69cb868ff780c377e0cd8845385b8ac0bcf539eca3ba93dee2277c7be20');
INSERT INTO "audit" VALUES(42,1.79837610394150876997e+09,'approved','UFINN','URITA',8,9,'pay','approved','f8d9eb6704c0444add2e0274de42b4f3ea14dbc3c4bb7a1196b6136629991f33','060d1f0994314ed7b8df1ae764ea644169089dacacf329d9dfffa856b1caa1bc');
INSERT INTO "audit" VALUES(43,1.79837610394809269903e+09,'running',NULL,'URITA',8,9,'pay','running','de1707452d8d7418d481825595fff2fa93ed33f3762cddf9a28a6f658236730c','15826ca4e0c40857cfbaf23302e384d8c36140246603b578ec92797b36437666');
INSERT INTO "audit" VALUES(44,1.79837610415189862256e+09,'unknown',NULL,'URITA',8,9,'pay','unknown','8b44e09507dd6870ef78a339a41def914e3b670dec24c94aa216e84c7ef6747f','5717c8e93025b8fb5c73f6078f5a6116610f733aab704c1a3fbde48b49c9476c');
INSERT INTO "audit" VALUES(45,1.79837610416378545757e+09,'turn ended',NULL,'URITA',8,NULL,NULL,NULL,'40309ee2fa3e31fd6c6465931d30f6e00f08850deae8987c6c0f606d0f81d2b4','6979685ef6d17f25c64ceca95517e73a328f247f7e7d592a11993043bf671811');
INSERT INTO "audit" VALUES(46,1.79837610417304587361e+09,'proposed','URITA','URITA',8,10,'pay','pending','10ba870c3f63fdcad8f81e8551d42517880d3ddc567d0c153c2b529e3ae8ab2b','23f120685507625550e4455a9a03b83b97b2345bef27f6980395546390a452ac');
INSERT INTO "audit" VALUES(47,1.79837610417304587361e+09,'retry asked','UFINN','URITA',8,9,'pay','unknown','ea675fb001ba6a3526a6918f24415485d06a1ea79d17b3084ee68ecb60aa08fe','e90ac887024eea62a18abd295a2b4004e62ab4863fdbe8d616cda2a2ba292c11');
INSERT INTO "audit" VALUES(48,1.79837610418739581108e+09,'asked','URITA',NULL,9,NULL,NULL,NULL,'38b0b95b17802c57846916f284a46e31e39f0fe0e55e6036223649717b0125c1','b9dad3c3e9200c3d3c138cfe90a6bc8d6e7603194f6e163973d699748e8fdb67');
INSERT INTO "audit" VALUES(49,1.79837610420655059821e+09,'proposed','URITA','URITA',9,11,'credit','approved','641c488610538bce611d2d58347f72175197ed65df839f11e82b0dcdf8a1126f','6a5e9fe1cf0ec80e6a51f78aa7574287cbe4e28ec63266f9ee2a8db5f8498678');
INSERT INTO "audit" VALUES(50,1.79837610421703910832e+09,'running',NULL,'URITA',9,11,'credit','running','d335465572ccd33bc58208c974c42e0b032f8b03d807a0ff81bc341ec8732dad','a748062c46d0bad75446e88ac0660d04e7cd8f12a5d35c9f1ebc2f6e4dde5f6d');
INSERT INTO "audit" VALUES(51,1.79837610423723387714e+09,'done',NULL,'URITA',9,11,'credit','done','f8121c1e119cb509dd3c28d808ce7f6ae060b9c155488811853bd01c96f92e41','a6dda42b2f9aaa88cc820b00aa0a5bcee754fd897ad7ad989d6d444b0b329c2b');
INSERT INTO "audit" VALUES(52,1.79837610424676823612e+09,'turn ended',NULL,'URITA',9,NULL,NULL,NULL,'0e72c6024c65016aba0902431bd7134e616dafe3a05a022fc28170e56a635309','a6030bda95630910b7d652f6a19fbb1ab1e9b6b1a71e562de4f300d18dd308e4');
INSERT INTO "audit" VALUES(53,1.79837610425486636158e+09,'asked','URITA',NULL,10,NULL,NULL,NULL,'ce942c93cd69512a142f1735c4ab7daaa0e9083b4dec8a190b6d7888d45eeabf','f51ae6fbafee881cd444620ed41b3e13279a2e921882bd0d714bbba23f29c393');
INSERT INTO "audit" VALUES(54,1798376104.26862,'proposed','URITA','URITA',10,12,'credit','approved','197aad6dce6a1804e50ac27f7f066429bf6b607e1eaa04e14ecf90da8d94849a','015cba30fee4b4863207ac3c1ecfe602d463c8ded81238c927eb389cdf5a0b9e');
INSERT INTO "audit" VALUES(55,1.79837610427909040449e+09,'running',NULL,'URITA',10,12,'credit','running','7f195082ccab21d52655fa4b140a746d59ef4e2b3bc16404391d4515090756bf','487a28346daa04b41908d6bbcb233e621836f8aeeaeef44eaf06368c5a58b6f9');
INSERT INTO "audit" VALUES(56,1.79837610428908181194e+09,'done',NULL,'URITA',10,12,'credit','done','6c861b0cb9d22faeb1a8aac4ae7b3eaca117e35d7335d8230a6c4f5cd0406593','fab1b00f5c455f8e1ba8297eac0ed95c1b49ac3ba91e0328c67f82b7b7864fee');
INSERT INTO "audit" VALUES(57,1.79837610431050014497e+09,'turn ended',NULL,'URITA',10,NULL,NULL,NULL,'4992450b07e431d10b07eec8ddad19ca079ca3da428b2584785bce65f43046a2','99e8fde3f195f131a8e5128853cc98a2709f794f9c3f5f3f6e4f9d3b6634c2a8');
INSERT INTO "audit" VALUES(58,1.79837610432513546939e+09,'asked','URITA',NULL,11,NULL,NULL,NULL,'6ee21f617833143638b30a2c951ad52d2b1917ca5561d62945933fb2697dc113','92850b5060cd30f3f852ef45c355e29a3bc89822f71cf1f26b778305c02aab82');
INSERT INTO "audit" VALUES(59,1.79837610434574770926e+09,'turn moved',NULL,NULL,12,NULL,NULL,NULL,'beae6040cad2945b2c9100ca5072ae5c67d1bef31684b445019f1186e42df369','a82a49ccb14aef42c206d1dd99b425c9d64e5917bdd0cb1fda042544e937dd47');
INSERT INTO "audit" VALUES(60,1.79837610434574770926e+09,'proposed','URITA','URITA',12,13,'set_salary','pending','84c372e6b09911320f1695edaa1724d54735c9ad809b4b3475fb421efbad72c6','1ed7a7194f23aace518e36cf8e7017f0ce7045b122683cd0e15dfd1d69b79336');
INSERT INTO "audit" VALUES(61,1.79837610437083458901e+09,'asked','USAM',NULL,13,NULL,NULL,NULL,'85f790f2db593318628213bfa14cbbed25dbc6cf1f7b2400056c2f3c4bf37657','cf0891d58f344a85e6bba6840b153da75c6c57c849f439333b31df968c04ad73');
INSERT INTO "audit" VALUES(62,1.79837610438357377046e+09,'proposed','USAM','USAM',13,14,'pay','pending','80158a4a0293dd28f404a7c86d6962d2147e69941fe923c19a73db845376bf74','1479ef5d436a419a25f4e1ffd817e62d71660d48e88f90c4aef2998dc230ae8e');
INSERT INTO "audit" VALUES(63,1.79837610439861750604e+09,'voted','UFINN','USAM',13,14,'pay','pending','a1862cf36629de8fa7207f673d2b5184e6a8d1fdd546472f76a65a3bdebf16ed','bc4903e8ddeae0f9d4c32c22b4fb7d264368b138d915770d8c7cd86e07689128');
INSERT INTO "audit" VALUES(64,1.79837610439861750604e+09,'approved','UFINN','USAM',13,14,'pay','approved','8ce92e254b29a1136c0edb828a3bca5ebab1cd9739602abfde310d1a19f8f0c9','01a71280b46959cc67d438132559653820a4da06f7553b225596799896ec7eb1');
INSERT INTO "audit" VALUES(65,1798376104.4077,'running',NULL,'USAM',13,14,'pay','running','54ab27cfdbf95ec2ce33dc18c29992211e7ca9c1a7e62343ba8f079c7e2e90c8','023c3352ecedc6c032b2e785f5e0f329a50b69071039e7b0971d273ceb57563e');
INSERT INTO "audit" VALUES(66,1.79837610441308760637e+09,'done',NULL,'USAM',13,14,'pay','done','aa85984bae0797186790dfc7fa29f1a3981518fa2d180a75088827b8c7e52b74','5bf54778a54686f0c1326704753447a566f267e1c0214d47fe8f18d86c48c861');
INSERT INTO "audit" VALUES(67,1.79837610442536592484e+09,'turn ended',NULL,'USAM',13,NULL,NULL,NULL,'30bdc7727066ffb12fece1086ed589af36f0280b1ae43caae18bfd0c215b7aab','1e1c97d33028b6ccd1f7d873dcf57c160af71590c3b48e6777966f9ecf9c0625');
INSERT INTO "audit" VALUES(68,1.79837610445487546917e+09,'erased','UADMIN',NULL,NULL,NULL,NULL,NULL,'85e34edaa1b29da76033bb6758018c43b037b0523aac4b8f9a93139ad22d1201','42c6dea91a904d0c780032480ea17d6bf8099ee4d20468905db8e42faab3e238');
INSERT INTO "audit" VALUES(69,1.79837610445487546917e+09,'forgot','UADMIN','USAM',NULL,NULL,NULL,NULL,'1dd1af109de25c644c790c79909498d790fdf37dc2ded3b7d09f5793397c5ce1','b00e802a2af278dca50d9f39f22433e7cf83085335c51f3bdb6d98024f5c3d35');
INSERT INTO "audit" VALUES(70,1.79837610675399017334e+09,'asked','URITA',NULL,14,NULL,NULL,NULL,'eb6a5fb5f3fea6d07be2bdb9e3863a1175204246e9d6f555b08b2270ba935ac4','caf573a2c19a229fe6cb8aa73d57f43aa01128a6bb036b6cc2569fada854650d');
INSERT INTO "audit" VALUES(71,1.79837610677026057243e+09,'proposed','URITA','URITA',14,15,'pay','pending','63a13756a3f259307fd130c50b4b8e617919c42123910728b22ba5441bfb55da','764eac26e0677f252d35237b3984daf6ff0436af650d7f868a20fd2cbae093fa');
INSERT INTO "audit" VALUES(72,1.79837610678712081914e+09,'voted','UFINN','URITA',14,15,'pay','pending','a6e28cced2b938c49e64098839f27d83a4d46a59a69543678e6a4ff2afb6dce0','f59f2a0a7e64ed00bad9fa29034c7fbb3cb4eda241baad7298cbb415e3f1c924');
INSERT INTO "audit" VALUES(73,1.79837610678712081914e+09,'approved','UFINN','URITA',14,15,'pay','approved','e50bb2eb0bbccc71bf95676ff92d29cc929e0e9edb21479272a104afabb070d3','0c1b3e1e84d7597f35a23ec6af3edabaa204476fd6728013f74e141ea42b12a0');
INSERT INTO "audit" VALUES(74,1.79837610678954720492e+09,'running',NULL,'URITA',14,15,'pay','running','9890cd0079b0a615d85ca5d8d55f07ef1c22c3a857b06be5931f0e44a0429024','9a9ab71a29047b6e4c17eafc10acc41f84a93a8759ded0d9d81abe819e028d85');
INSERT INTO "audit" VALUES(75,1.79837610679195213318e+09,'row running',NULL,'URITA',14,15,'pay','running','f547f26d7cf0b8da2ca979ce07bfadf8ccffc520e7da2e89385941bbf2d4fb89','f47e73cd8a504587895f1a39352c305c8daee5b32394c37b763d9ea7a9f05b5c');
INSERT INTO "audit" VALUES(76,1.79837610679521346093e+09,'row done',NULL,'URITA',14,15,'pay','running','4df124c9a0c295e7722dc53f3632472da579777621900b36552a93a8d7d89fa4','cd23f9e1e3bfd4042bcfe8416ac412617ef166291d2cca4c3be6396e65a25332');
INSERT INTO "audit" VALUES(77,1.79837610679758048062e+09,'row running',NULL,'URITA',14,15,'pay','running','cf9d469c4fa4f65e677493a5ed549a4f009e6ccb53f2d712761eebff0df36077','9aeea00058d8ded1aeaf1e453c1acc0b06f2d277c98238936464a0dea3c16310');
INSERT INTO "audit" VALUES(78,1.7983761070808947086e+09,'row unknown',NULL,'URITA',14,15,'pay','running','db5cfb2dbaaeeb606c185dbed8bbda9e97b93bee4e3640e94f933040c34d6f83','68c63b9528265bd3590dd088d99831412ce3247f8490cc067203de9187c59b98');
INSERT INTO "audit" VALUES(79,1.79837610709003973014e+09,'row running',NULL,'URITA',14,15,'pay','running','48cf2b6679b1765dbbfaef60275a43a0b475d2f7719d335bc6e5f29385c2c639','9f03395c940490b388de66b8d3fd2a518b846ef809af28b32cfe60329ef9149f');
INSERT INTO "audit" VALUES(80,1.79837610709212136275e+09,'row done',NULL,'URITA',14,15,'pay','running','bd9873a68fbde95cb8ac1631a6dc329ff6450680bc2b0e914311458b8529e464','46b2a626874177781fde40c7b6c7d38dee7ca90026f8a8ad0253b1880d6bd4bf');
INSERT INTO "audit" VALUES(81,1.79837610709393787384e+09,'unknown',NULL,'URITA',14,15,'pay','unknown','15ec7a5c3e8db042ca545c25d92fbfd47b2bd3f5c026aa82bbe96c5ae5db6f64','df5816268d62549baafcf88cc5976d106b82c8c355071db2e2d068ba250476ac');
INSERT INTO "audit" VALUES(82,1.798376107108900547e+09,'turn ended',NULL,'URITA',14,NULL,NULL,NULL,'8b0730c4a51a8df08751201289ef7d463f44a09d94abd0033914d465c20d7f56','353f141e4765c4bdb5fd56ef05eb3214b1787eaf470d5aaad6849e2fc8dbc088');
INSERT INTO "audit" VALUES(83,1.79837610712112212175e+09,'asked','URITA',NULL,15,NULL,NULL,NULL,'d882b4ccabe2958cc6d510c03c4fe6ada9644d9fedcdbb1cc1acfdbcf45bdf3a','9189fe68f414cc2c695ef7d5ae09aa1dc7130d04bb878a107c0ae26b4c2e6fa6');
INSERT INTO "audit" VALUES(84,1.79837610715153861044e+09,'proposed','URITA','URITA',15,16,'pay','pending','80cf3e36b98e7dc14363651f7ad990d3353fef50b522d5e8c2e002f9864ac502','ca4cf00c2098190ddb5474cf9ac42aba990ddb2cce5e08ed0c60d001d636d99c');
INSERT INTO "audit" VALUES(85,1.79837610725636219983e+09,'voted','UFINN','URITA',15,16,'pay','pending','f3722e1eccb8721eefcdc61891d0c0a911193468417e8a69492b7d13a176a1f7','4a473c6221c4aad73470c87d1b2b4bcb7fe5299369754092d1e4d9e88147a063');
INSERT INTO "audit" VALUES(86,1.79837610725636219983e+09,'approved','UFINN','URITA',15,16,'pay','approved','e9625ca12cf393a666b1ff96ae3d7e9213ed98555e9981ea17bbae61a86ac8a5','dcca9fe2f44fe722cbe1f66fc011851da55ecf25dfdee287facd6cd74d8fc639');
INSERT INTO "audit" VALUES(87,1.79837610727447724345e+09,'running',NULL,'URITA',15,16,'pay','running','30a23490cca34225d1e494ca7c8f3c2bb45c8dc4860ee796951a8ffc1e51589c','19dcba90fc019caf0d69eecff89b1802538e5e6c9494f692e3f5c23d1305153e');
INSERT INTO "audit" VALUES(88,1.79837610730151152612e+09,'row running',NULL,'URITA',15,16,'pay','running','37b4be26f03ebd9eb0fc68082fbf5eb8c1de315d9d3b86432d1b12f1e871292b','97415ebfc983f2a37579ea7a971badca0f9657dd95c707e57a6b36d5a1bf6700');
INSERT INTO "audit" VALUES(89,1.79837610731227970123e+09,'row done',NULL,'URITA',15,16,'pay','running','4af5c8fd092424f5a89e6468afeffde4f85c3914447483eecf0b96b43ea5e3cb','f401ed392cc8ceb363a7ad4022de20adb58de533a66b28eff2ffa07156c23c6b');
INSERT INTO "audit" VALUES(90,1.79837610733698129647e+09,'row running',NULL,'URITA',15,16,'pay','running','af135361dd369d1c5bfd2ba50fc9e33bacd013027a49d09e03efbd544252b49f','dd4ffce6323b65499866a387a249c9a3073e898c2d09f9e38289b65b8165a7f5');
INSERT INTO "audit" VALUES(91,1.7983761075641002655e+09,'row unknown',NULL,'URITA',15,16,'pay','running','1da24c3a0d3d81ab40d3cb4972f1fa4e9123bff85081b8c6b021cde393308a01','8412825d00efe15f9f0c4bdce576596bd42ea8c62f742d77602b996966ace51b');
INSERT INTO "audit" VALUES(92,1.79837610756739211086e+09,'unknown',NULL,'URITA',15,16,'pay','unknown','b57c8e7d44b43a9ee4e66436207f98378896c5732e7f0c6177259d7c7c4420b9','07d0b6d93fe0c4624fbd144f0780deffa94c15e0da11bca403ba3382f20f2e9c');
INSERT INTO "audit" VALUES(93,1.79837610758676481239e+09,'turn ended',NULL,'URITA',15,NULL,NULL,NULL,'1734647b8729e47b993957a4f14cd68f79e9ece5ca68933341b5d67e061be9e0','2074cf0417e53251c54afad968241ae5065cecf7ec602de1f788ba2f058db296');
INSERT INTO "audit" VALUES(94,1.79837610761595392229e+09,'rows failed','ULENA','URITA',15,16,'pay','unknown','37971b31bc9f9bc882174065f6e57b2bae78ff72f475fec2ef3b1390b9b6c012','d80ae6fca35eea777cdba2edb8a1d21ba93a4477b263f1f9294fdafb3efa77c9');
INSERT INTO "audit" VALUES(95,1.79837610761595392229e+09,'done','ULENA','URITA',15,16,'pay','done','290d8e884446782bfd3e51096d626a73dcdab0ed944360fc206f68c51d65e744','3eadbea439206ff6b4942ad20bfa0e5f561abf368e5a0a155225c0c71bc6e4e7');
INSERT INTO "audit" VALUES(96,1.79837610764641475679e+09,'turn ended',NULL,'URITA',15,NULL,NULL,NULL,'eec81f87106a1d808760f34e741c76415b4c5ecc13ad9a7467c46bd815897fd9','e86827a0f18add42ea602e9bd79b14254f12177cf3724bb5165e102066597aeb');
INSERT INTO "audit" VALUES(97,1.79837610769418811801e+09,'asked','URITA',NULL,16,NULL,NULL,NULL,'d50ac506864ccd921ccecd38e06f3fe836af833993b3e6e12b0760c7ad42951a','26eaf6b5d3c475cb12652eb8651c4cec4cb5938bc2eb0460ff2a0be1945d6a00');
INSERT INTO "audit" VALUES(98,1.79837610773273491862e+09,'proposed','URITA','URITA',16,17,'reprice','pending','5aeb00fcbce9b50c744eb7cadace4663abc8c29958bcb74d9bc99bc610cc4b96','5a0498ad564a8932243b4123bcb43b5b689b9ad9b3b5dd254e4e2875e01e6bd8');
INSERT INTO "audit" VALUES(99,1.79837610777472615237e+09,'asked','URITA',NULL,17,NULL,NULL,NULL,'159de3c12986571584e03824456538b04139de08179f572cc4f48abebb37b2fe','4372da3113231bc82ec11e139fb7d8c2c8d7e43462bba7f37b436b757b4aabd4');
INSERT INTO "audit" VALUES(100,1.79837610781787633892e+09,'proposed','URITA','URITA',17,18,'credit','pending','dc139388dbef17ea5157cd009c517ca66dc68c9ce88ab297fc4822220c6830e6','4e25150fe29d475f40cb790dc759acf339fbfc2de31bf14183ec6d54bfc716fe');
INSERT INTO "audit" VALUES(101,1.79837610784622406955e+09,'voted','URITA','URITA',17,18,'credit','pending','5ccca98b9e6b6edf750e4c3d1349c10ba3ea8812f16f45ee9cd385941ebb28c6','2ab1f06508b30fc56a48521fb6e137a10eba6c77e74339ce34dee58ab765da19');
INSERT INTO "audit" VALUES(102,1.79837610784622406955e+09,'approved','URITA','URITA',17,18,'credit','approved','d1362f88302ff7b1f43ac2e531d188f8e92cb007dc966e656e0772a824919c88','ddb987d419b89f36aa5b903a855ca68ea9a3809acd228514c2437a86b56c19b1');
INSERT INTO "audit" VALUES(103,1.79837610784883499145e+09,'running',NULL,'URITA',17,18,'credit','running','5cf4bc8b54a21b09c7a835aeaa7c61c5974632047fa99979f3eb75f1dad49756','b18c9532bbbb8074ac280a861e1176179dea2c61fd88d97275a8a6c97a88c84a');
INSERT INTO "audit" VALUES(104,1.79837610785138630868e+09,'row running',NULL,'URITA',17,18,'credit','running','853623885ce66a3185e8f1b0ced3b79e249c6ce556a81c932356856218b0dd35','1724a3cf67be07ce2240b4efd2e1d054ca5bdaf3816c8832844f69cfa2f35741');
INSERT INTO "audit" VALUES(105,1.79837610785927724844e+09,'row done',NULL,'URITA',17,18,'credit','running','764f07063601e08ed6b8ed9c62d7341af715ef9e463e148a727b69cdfdfb6549','35406d49209262a8102733322edf1807d7e9b7de5634598d72ce12216752a0c8');
INSERT INTO "audit" VALUES(106,1.79837610786403822899e+09,'row running',NULL,'URITA',17,18,'credit','running','082b398c29d97342aae27da29bc3594cfa91262e31da3109366b37a74997ded3','3b234e64e663c0e5fb38424a6988f9d1b6faa5380bb43b2b8bcb65995904c072');
INSERT INTO "audit" VALUES(107,1.79837610786976122853e+09,'row done',NULL,'URITA',17,18,'credit','running','ecc5c5e5a3daf3c1f2b857a5c5fdcaae1853d06be775c7fbbc57ea0372e55f47','d9019f1a8dfd9b1db1a3fe65ff6d4d1c2eb8ba0fa6b92027103e5cbc76530fd9');
INSERT INTO "audit" VALUES(108,1.79837610787286067016e+09,'row running',NULL,'URITA',17,18,'credit','running','ab5e61ecc01559b4dbbe05e4e27c125dd05d69fedf0382f94e75d2b10b6dc402','8e39e13af413f260bf8754806172a663af9fc6754fa9a4bc22c35c320b083512');
INSERT INTO "audit" VALUES(109,1.79837610787680411339e+09,'row done',NULL,'URITA',17,18,'credit','running','ac5fdd568d581077d15f9fdc2e2da9f971bea533a484d73dbd73b3944fbe7bdd','d19f076a190b5360657b7cad4deb89d950119f3a59f05f194817f2a8a9dfe592');
INSERT INTO "audit" VALUES(110,1798376107.88249,'done',NULL,'URITA',17,18,'credit','done','9107def1d0c3efe896d0624dcc687c12b965f180fd9481396745f4e1489daae5','1a5ed3043782eebe2c1a82671cb22d741ff8ba947d3f55e7c16cc2bfdb32c052');
INSERT INTO "audit" VALUES(111,1.79837610789877295493e+09,'turn ended',NULL,'URITA',17,NULL,NULL,NULL,'f9ded68eb351bf3e983c8a6ef9e7e7eb38a821cc2e59ffbb6e802750be67277a','47cda91f122ea3e15163708cad3b56623332ac13a07d86b2735bbb004bbf7b94');
INSERT INTO "audit" VALUES(112,1.79837610791415357588e+09,'asked','URITA',NULL,18,NULL,NULL,NULL,'e469c59d65ae14124c0d011dff9d39ae6c83feaf95e02f130e7360d9d6f0756e','cae647b1b615c6daffd088a2983d847020cbad7d60672e71381134f88d8ed402');
INSERT INTO "audit" VALUES(113,1.798376107932835102e+09,'proposed','URITA','URITA',18,19,'get_price','running','e149078cf11bfca8822dc3ab6591e9d40f8c7eca972259da6359865b589735b0','bf3c086d3f16d79b786aa6be0546763be5c5f3669b14a29f7c2d6feab2f7e276');
INSERT INTO "audit" VALUES(114,1.79837610793656039239e+09,'done',NULL,'URITA',18,19,'get_price','done','50715629334859dcad5b7d097c4fabe6d00102b3507dad24d58ec9667d609bc9','ac8664eb800330dc82fcba2c57a7647bb69eaac9ea02d6894218c75ddad710f9');
INSERT INTO "audit" VALUES(115,1.79837610794340491291e+09,'turn ended',NULL,'URITA',18,NULL,NULL,NULL,'f2afa30d29b5625a6c1ab0a6e5fc95f2f181eb1064a1508a5d3ec279511f8ef2','937540cecd0b0d52b1356c6818eaee0eebfc64a1d5e00d4f7b1595def31449ae');
CREATE TABLE audit_content (
    seq INTEGER PRIMARY KEY,
    keep INTEGER NOT NULL,
    salt TEXT NOT NULL,
    content TEXT NOT NULL
);
INSERT INTO "audit_content" VALUES(1,2,'ee5d79938ca8e79e0a4d2b2b265a2474','{"on":"start","now":{"budgets":{"user":null,"channel":null,"overall":null},"log":{"sensitive":[],"head_channel":null},"retention":{"conversations":7776000.0,"writes":null},"access":{"guests":"none","external":"none"},"rules":[{"name":"small credits","tools":["credit"],"cap":{"max":"250","sum":"args.amount","period":2592000.0},"action":"allow"},{"tools":["close_account"],"approvers":["finance"],"quorum":2},{"tools":["set_salary"],"private":true,"approvers":["finance"]},{"tools":["credit","pay","reprice"],"approvers":["finance","leads"]}],"roles":{"admins":["UADMIN"],"auditors":[],"finance":["SFINANCE"],"leads":["ULENA"]},"model":"gemini-3.8-flash"},"tools":{"added":{"search_products":"read 30fcc79cee2f5689","check_stock":"read d0777261097f4d1d","look_up_order":"read d3a9c0e3810ebe6b","look_up_customer":"read 94aa0bbe9186ffb8","set_price":"write bc86eac90db4e518","refund_order":"write 6f81a68171036a4f","cancel_refund":"write 86a73adf0b85db4a","delete_customer":"write ec9c481ad92e6eba","email_send":"write f7e454ccec74d680","get_price":"read ede423493828303b","reprice":"write 40d33e7ed7cb6bed","credit":"write b7a12e75d391dbb8","pay":"write 0268b6e8ff3d1002","close_account":"write 6a69321250d6f19b","set_salary":"write c9e5dc4d47b22602"}}}');
INSERT INTO "audit_content" VALUES(2,0,'0b8a14fe563f8de37d10c6902fd08178','{"turn":1,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(3,1,'8650306633fb4d4255d796c7a4a9aa50','{"revision":1,"cause":"proposed","arguments":{"account":"acme"},"preview":null,"fingerprint":"6a69321250d6f19bb3de4751de31bc0fd74934938330f224a67e73cb2465a55d","rule":"rule 2","terms":{"approvers":["finance"],"seats":[null,null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":1,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(4,1,'44325dcda694e38f3b23501fd8922051','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(5,0,'74c2b97eb515c7190cf521ff80cf8a6c','{"turn":2,"channel":"CGENERAL","text":"reprice it, then pay"}');
INSERT INTO "audit_content" VALUES(6,1,'c9638c197c75ffb2879abd94410149fa','{"revision":1,"cause":"proposed","arguments":{"sku":"kettle","cents":900},"preview":{"before":{"cents":500},"after":{"cents":900}},"fingerprint":"40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":2,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"reprice it, then pay"}');
INSERT INTO "audit_content" VALUES(7,1,'1231a2ae3739b9af6df32e003c7d3b8c','{"revision":1,"cause":"proposed","arguments":{"supplier":"mill","amount":70},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":2,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"reprice it, then pay"}');
INSERT INTO "audit_content" VALUES(8,0,'bec298edb40e238ac4397c1cf18602ee','{"turn":3,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(9,1,'006a0aa99295e9daa9b333f1f6cd49cf','{"revision":1,"cause":"proposed","arguments":{"sku":"mug","cents":700},"preview":{"before":{"cents":500},"after":{"cents":700}},"fingerprint":"40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":3,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(10,1,'99940ea570923267d04226251c94d827','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(11,1,'c86fb85bff318fd88da28e2ba394306f','{"revision":1}');
INSERT INTO "audit_content" VALUES(12,1,'013f00921c7dec9a0aebbc3e23202140','{"revision":1,"approvers":["UFINN"]}');
INSERT INTO "audit_content" VALUES(13,1,'0d315054af23916838e0291bfd557f60','{"revision":1,"result":{"output":"Receipt for mug."},"note":""}');
INSERT INTO "audit_content" VALUES(14,0,'f270cde46a0d388e2f66a4dd13a72c46','{"turn":3,"notice":null}');
INSERT INTO "audit_content" VALUES(15,0,'d3bf1f72b0c4a6bae557f80518a99d19','{"turn":4,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(16,1,'179ef1fc87e3518fa611d4f4d88ebaa9','{"revision":1,"cause":"proposed","arguments":{"sku":"lamp","cents":600},"preview":{"before":{"cents":500},"after":{"cents":600}},"fingerprint":"40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":4,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(17,1,'cabb1e05c5973b7fb4361b94352429a5','{"revision":2,"cause":"edited","arguments":{"sku":"lamp","cents":650},"preview":{"before":{"cents":500},"after":{"cents":650}},"fingerprint":"40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":""}');
INSERT INTO "audit_content" VALUES(18,0,'055b804e0e124f3ca5f29ec2077d2600','{"turn":5,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(19,1,'43f55440d21da242da4aecac179d1c47','{"revision":1,"cause":"proposed","arguments":{"supplier":"quarry","amount":9},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":5,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(20,1,'d641f92f23cb845199fccd511b7a8bc8','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(21,1,'f2c3da11f8783d2aac1b995dd395486f','{"revision":1,"result":{"error":"The request was denied; nothing ran. Do not propose it again. Reason: They were paid last week."},"note":"Reason: They were paid last week."}');
INSERT INTO "audit_content" VALUES(22,0,'88e77fc899f8337872968534f78394da','{"turn":5,"notice":null}');
INSERT INTO "audit_content" VALUES(23,0,'1facb157fcc667989727252f47fcbde8','{"turn":6,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(24,1,'08662b0a66e95bfa8ae2eaf4649427e0','{"revision":1,"cause":"proposed","arguments":{"supplier":"farm","amount":40},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":6,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(25,1,'21be6e8a8ac48a7b1b824701a7924cba','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(26,1,'08a996048c1b1d4498d1b332a7889d36','{"revision":1}');
INSERT INTO "audit_content" VALUES(27,1,'e88911d7671a6a1cf55734fb82b83645','{"revision":1,"approvers":["UFINN"]}');
INSERT INTO "audit_content" VALUES(28,1,'35510bf5149f64c78f5954e5a276aa66','{"revision":1,"result":{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference 6e279c92 in the bot''s log)."},"note":"It raised ConnectionError (reference 6e279c92 in the bot''s log)."}');
INSERT INTO "audit_content" VALUES(29,0,'6de227f7325aabb5d7cb7df1e90a890e','{"turn":6,"notice":null}');
INSERT INTO "audit_content" VALUES(30,0,'7ba099c2c5947987bc29b363bf79e477','{"turn":7,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(31,1,'94425cdc6bd8dc106e2b11950b882e1a','{"revision":1,"cause":"proposed","arguments":{"supplier":"dairy","amount":41},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":7,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(32,1,'88abd9d741e3cbe2652e64bbe1eda01f','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(33,1,'9e551f8f4ba49566f0c1ac9cbf308a12','{"revision":1}');
INSERT INTO "audit_content" VALUES(34,1,'2b91313afc24e3878517dff78bc3eb7e','{"revision":1,"approvers":["UFINN"]}');
INSERT INTO "audit_content" VALUES(35,1,'e91395a3ec7f066d538ded3f870931b3','{"revision":1,"result":{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference 9fd55e9a in the bot''s log)."},"note":"It raised ConnectionError (reference 9fd55e9a in the bot''s log)."}');
INSERT INTO "audit_content" VALUES(36,0,'193a2bdafba070dceb90f23cf4248ef1','{"turn":7,"notice":null}');
INSERT INTO "audit_content" VALUES(37,1,'28982d77b6709b0d564982d86673bfb3','{"revision":1,"result":{"output":"Lena Lead recorded that it happened."},"note":"Lena Lead recorded that it happened."}');
INSERT INTO "audit_content" VALUES(38,0,'77fe3e74345b10afa6eea4490fb298d4','{"turn":8,"notice":null}');
INSERT INTO "audit_content" VALUES(39,0,'e741b0deb921fe034a8e9f05256e1a74','{"turn":9,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(40,1,'bf397c359354c838080073ff2457087f','{"revision":1,"cause":"proposed","arguments":{"supplier":"brewery","amount":42},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":9,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(41,1,'3774bd09c3639296b1678a2f13835f8c','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(42,1,'1628c2dec4a1a222e77dda189ae3b97f','{"revision":1}');
INSERT INTO "audit_content" VALUES(43,1,'27777b8394332314e3e53eb98ed1c8fa','{"revision":1,"approvers":["UFINN"]}');
INSERT INTO "audit_content" VALUES(44,1,'ba7e31fc4a85f43166788d8de284d29b','{"revision":1,"result":{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference c6772d0b in the bot''s log)."},"note":"It raised ConnectionError (reference c6772d0b in the bot''s log)."}');
INSERT INTO "audit_content" VALUES(45,0,'cfc4a8bf86b22602f881597009c27253','{"turn":9,"notice":null}');
INSERT INTO "audit_content" VALUES(46,1,'0b6d742e004ab8a878b4e18cb6fedf16','{"revision":1,"cause":"proposed","arguments":{"supplier":"brewery","amount":42},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"This repeats request #9, whose outcome is unknown. If that one went through, approving may do it twice.","turn":9,"link":"retries","linked":9,"is_write":true,"channel":"CGENERAL","note":"","words":""}');
INSERT INTO "audit_content" VALUES(47,1,'2a0870b118246c07315c25692804ef72','{"revision":1,"new_call":10}');
INSERT INTO "audit_content" VALUES(48,0,'47c244400e7646af80728a45ca49cef5','{"turn":10,"channel":"CGENERAL","text":"credit them"}');
INSERT INTO "audit_content" VALUES(49,1,'e1c7b1d7740ff1614d18b1e7b4291924','{"revision":1,"cause":"proposed","arguments":{"account":"north","amount":100},"preview":null,"fingerprint":"b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb","rule":"rule 1 (small credits)","terms":null,"warning":"","turn":10,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"credit them"}');
INSERT INTO "audit_content" VALUES(50,1,'f690c117719d7095faba134e7565ae47','{"revision":1}');
INSERT INTO "audit_content" VALUES(51,1,'27b7fc198d9097c74d3fe189b82eacb2','{"revision":1,"result":{"output":"Receipt for north."},"note":""}');
INSERT INTO "audit_content" VALUES(52,0,'08feae121232664c06e449f4e9e77765','{"turn":10,"notice":null}');
INSERT INTO "audit_content" VALUES(53,0,'28e43d840130ed1c8ce8d01ccd9417b2','{"turn":11,"channel":"CGENERAL","text":"credit them"}');
INSERT INTO "audit_content" VALUES(54,1,'8492a74a34da355d6fd0c381c77b525d','{"revision":1,"cause":"proposed","arguments":{"account":"south","amount":50},"preview":null,"fingerprint":"b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb","rule":"rule 1 (small credits)","terms":null,"warning":"","turn":11,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"credit them"}');
INSERT INTO "audit_content" VALUES(55,1,'a5ec0300ac5cf7e1219a7067c72176b7','{"revision":1}');
INSERT INTO "audit_content" VALUES(56,1,'19aeb6f8ca3b4807da40070fc559cbb0','{"revision":1,"result":{"output":"Receipt for south."},"note":""}');
INSERT INTO "audit_content" VALUES(57,0,'9ae61e6ff39f783246aa1a30ab5e7fc2','{"turn":11,"notice":null}');
INSERT INTO "audit_content" VALUES(58,0,'43144e4fd979f16e4f7780bbffdb209d','{"turn":12,"channel":"CGENERAL","text":"a raise for Zebedee"}');
INSERT INTO "audit_content" VALUES(59,0,'a448c55b388be687d824a493d8e6c1a7','{"turn":12,"left":11}');
INSERT INTO "audit_content" VALUES(60,1,'a35b111f74ba3a6a8648b4273488d6ab','{"revision":1,"cause":"proposed","arguments":{"employee":"Zebedee","amount":91234},"preview":null,"fingerprint":"c9e5dc4d47b22602fd3cfb2a79ba27359eb3deaeaa73c8ab120b4bdcd7002c64","rule":"rule 3","terms":{"approvers":["finance"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":12,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"a raise for Zebedee"}');
INSERT INTO "audit_content" VALUES(63,1,'d188d8bacc2f40c3cd1744b8d540a66c','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(68,2,'ef1c310d58bcf3513da14e182185cd53','{"why":"forget","entries":[[61,62],[64,67]]}');
INSERT INTO "audit_content" VALUES(69,2,'36963c90565553ebb01993223f7d1aee','{}');
INSERT INTO "audit_content" VALUES(70,0,'f2343a2fea0acb71be8ce6cee932d23b','{"turn":14,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(71,1,'545bdc95ff12ac7380509e74983d95e2','{"revision":1,"cause":"proposed","arguments":{"sheet":"rows.csv","rows to apply":3,"rows rejected":0},"preview":{"samples":[{"row":2,"arguments":{"supplier":"mine","amount":1},"change":null},{"row":3,"arguments":{"supplier":"forge","amount":2},"change":null},{"row":4,"arguments":{"supplier":"dock","amount":3},"change":null}],"rejected":[]},"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":14,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(72,1,'4e39dda0351970c8d8b843096b156bfb','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(73,1,'bc567f18f1392a0023a1cb37c7e5a679','{"revision":1}');
INSERT INTO "audit_content" VALUES(74,1,'f1ec755e400de61e75416a416c7f0f3c','{"revision":1,"approvers":["UFINN"]}');
INSERT INTO "audit_content" VALUES(75,1,'3d96bb46a73a258ff8cc01286de0d7ea','{"revision":1,"row":2,"note":"","arguments":{"supplier":"mine","amount":1},"preview":null}');
INSERT INTO "audit_content" VALUES(76,1,'168e7774b695dced54ace9d1d05fc903','{"revision":1,"row":2,"note":"Receipt for mine.","arguments":{"supplier":"mine","amount":1},"preview":null}');
INSERT INTO "audit_content" VALUES(77,1,'e9b1ec64eda3832487e30931b1510331','{"revision":1,"row":3,"note":"","arguments":{"supplier":"forge","amount":2},"preview":null}');
INSERT INTO "audit_content" VALUES(78,1,'2311da3bf515a2bb608ba8c6611bdec9','{"revision":1,"row":3,"note":"It raised ConnectionError (reference 10f160b9 in the bot''s log).","arguments":{"supplier":"forge","amount":2},"preview":null}');
INSERT INTO "audit_content" VALUES(79,1,'81140fd3675d811d7861b04252cd8eb8','{"revision":1,"row":4,"note":"","arguments":{"supplier":"dock","amount":3},"preview":null}');
INSERT INTO "audit_content" VALUES(80,1,'45dfd9ac5e799a4a5a398d8de5560c65','{"revision":1,"row":4,"note":"Receipt for dock.","arguments":{"supplier":"dock","amount":3},"preview":null}');
INSERT INTO "audit_content" VALUES(81,1,'592c9ca17739a9da1648cb3c29d9d046','{"revision":1,"result":{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. Rows: 2 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt."},"note":"Rows: 2 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt."}');
INSERT INTO "audit_content" VALUES(82,0,'5a13c130b1bdc0fea04b269a62711d49','{"turn":14,"notice":null}');
INSERT INTO "audit_content" VALUES(83,0,'be5d80a6b97ee96d22c56f86d4e204b5','{"turn":15,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(84,1,'26a7565f3f392a4f3983078b2f0ae95c','{"revision":1,"cause":"proposed","arguments":{"sheet":"rows.csv","rows to apply":2,"rows rejected":0},"preview":{"samples":[{"row":2,"arguments":{"supplier":"orchard","amount":4},"change":null},{"row":3,"arguments":{"supplier":"bakery","amount":5},"change":null}],"rejected":[]},"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":15,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(85,1,'cb51ae7399f1c398d898800430b56989','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(86,1,'c167b3f89349977fbfa5960d6cff93d1','{"revision":1}');
INSERT INTO "audit_content" VALUES(87,1,'4af437edc40b8f5047f03f58c1cbf60e','{"revision":1,"approvers":["UFINN"]}');
INSERT INTO "audit_content" VALUES(88,1,'eba9954b52f36557d48c93109134fed5','{"revision":1,"row":2,"note":"","arguments":{"supplier":"orchard","amount":4},"preview":null}');
INSERT INTO "audit_content" VALUES(89,1,'be66ce8737a65284ad9a1bc11860310d','{"revision":1,"row":2,"note":"Receipt for orchard.","arguments":{"supplier":"orchard","amount":4},"preview":null}');
INSERT INTO "audit_content" VALUES(90,1,'ee85356b343682b025471869493c8dca','{"revision":1,"row":3,"note":"","arguments":{"supplier":"bakery","amount":5},"preview":null}');
INSERT INTO "audit_content" VALUES(91,1,'915cb50c02bc97be237c820c134ff2cf','{"revision":1,"row":3,"note":"It raised ConnectionError (reference 138c0059 in the bot''s log).","arguments":{"supplier":"bakery","amount":5},"preview":null}');
INSERT INTO "audit_content" VALUES(92,1,'0c9c396ab83eee5692a2f974f64374b4','{"revision":1,"result":{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. Rows: 1 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt."},"note":"Rows: 1 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt."}');
INSERT INTO "audit_content" VALUES(93,0,'1ec2b512d11c98570526cfc0b2405cc0','{"turn":15,"notice":null}');
INSERT INTO "audit_content" VALUES(94,1,'9f9fef3830a6457eef883a55140c4b2a','{"revision":1,"rows":[3],"note":"Lena Lead recorded that it did not happen."}');
INSERT INTO "audit_content" VALUES(95,1,'8110b2b19194c387e3463ff11098d33d','{"revision":1,"result":{"output":"Rows: 1 done, 1 failed. The attached file gives each row''s outcome."},"note":""}');
INSERT INTO "audit_content" VALUES(96,0,'56ac74416a4494820f65ce67e9b5be87','{"turn":16,"notice":null}');
INSERT INTO "audit_content" VALUES(97,0,'e2a5721e746ba6aabee5b2f39ac2c5bf','{"turn":17,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(98,1,'08b609d4492d826aebdce0937a4b48b6','{"revision":1,"cause":"proposed","arguments":{"sheet":"rows.csv","rows to apply":2,"rows rejected":1},"preview":{"samples":[{"row":2,"arguments":{"sku":"cup","cents":110},"change":{"before":{"cents":500},"after":{"cents":110}}},{"row":4,"arguments":{"sku":"bowl","cents":120},"change":{"before":{"cents":500},"after":{"cents":120}}}],"rejected":[[3,"No such product."]]},"fingerprint":"40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":17,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(99,0,'b6de28a7d0061786c2334ce8619d6e51','{"turn":18,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(100,1,'a0028984f77d3d63ef2c251ad66408f6','{"revision":1,"cause":"proposed","arguments":{"sheet":"rows.csv","rows to apply":3,"rows rejected":1},"preview":{"samples":[{"row":2,"arguments":{"account":"east","amount":10},"change":null},{"row":3,"arguments":{"account":"west","amount":20},"change":null},{"row":5,"arguments":{"account":"centre","amount":30},"change":null}],"rejected":[[4,"amount: \"lots\" is not a number. Write it like 1234.50."]]},"fingerprint":"b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb","rule":"rule 1 (small credits)","terms":{"approvers":["requester"],"seats":[null],"self_approval":true,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":18,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(101,1,'8eee84029aebbe36300bcb3cd2faf85b','{"revision":1,"name":"Rita Requester","roles":[]}');
INSERT INTO "audit_content" VALUES(102,1,'cab2b81d370dd641d467341b3efe1f4f','{"revision":1}');
INSERT INTO "audit_content" VALUES(103,1,'eef4c2d8963775daedcc4e79a7cec504','{"revision":1,"approvers":["URITA"]}');
INSERT INTO "audit_content" VALUES(104,1,'1971a2e711c0d409234be139f45f12a1','{"revision":1,"row":2,"note":"","arguments":{"account":"east","amount":10},"preview":null}');
INSERT INTO "audit_content" VALUES(105,1,'091a34382d714d13a66ee27bf8ad4e8d','{"revision":1,"row":2,"note":"Receipt for east.","arguments":{"account":"east","amount":10},"preview":null}');
INSERT INTO "audit_content" VALUES(106,1,'7bcca5e8d94a8026ea61d9a70b3e2202','{"revision":1,"row":3,"note":"","arguments":{"account":"west","amount":20},"preview":null}');
INSERT INTO "audit_content" VALUES(107,1,'ca7b250f31606ca25fc2bdcd4b98c8fe','{"revision":1,"row":3,"note":"Receipt for west.","arguments":{"account":"west","amount":20},"preview":null}');
INSERT INTO "audit_content" VALUES(108,1,'66ec5e8d3a580f50733c85c33f85f432','{"revision":1,"row":5,"note":"","arguments":{"account":"centre","amount":30},"preview":null}');
INSERT INTO "audit_content" VALUES(109,1,'162085e9844aed3637093de385456f0d','{"revision":1,"row":5,"note":"Receipt for centre.","arguments":{"account":"centre","amount":30},"preview":null}');
INSERT INTO "audit_content" VALUES(110,1,'8d25f436826f512482bbda74773bd90e','{"revision":1,"result":{"output":"Rows: 1 rejected, 3 done. The attached file gives each row''s outcome."},"note":""}');
INSERT INTO "audit_content" VALUES(111,0,'83da137f8e0ab446f0602d79199f706a','{"turn":18,"notice":null}');
INSERT INTO "audit_content" VALUES(112,0,'263e055d3acd697d415f32c01e7578b6','{"turn":19,"channel":"CGENERAL","text":"what does a mug cost?"}');
INSERT INTO "audit_content" VALUES(113,0,'477485ea3e94d8e148cefebb0e58b9b5','{"revision":1,"cause":"proposed","arguments":{"sku":"mug"},"preview":null,"fingerprint":"ede423493828303b3facf14a2b51e1fd2fdfc942debceb5959eaea82fd83fd88","rule":"the default","terms":null,"warning":"","turn":19,"link":null,"linked":null,"is_write":false,"channel":"CGENERAL","note":"","words":""}');
INSERT INTO "audit_content" VALUES(114,0,'82ec7d9771393f78d728f0607ca8cb96','{"revision":1,"result":{"output":700},"note":""}');
INSERT INTO "audit_content" VALUES(115,0,'220653448615dc4d3717fb72c9c96795','{"turn":19,"notice":null}');
CREATE TABLE batch_rows (
    call_id BIGINT NOT NULL REFERENCES calls,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    arguments TEXT NOT NULL,
    preview TEXT,
    facts TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (call_id, number)
);
INSERT INTO "batch_rows" VALUES(15,2,'done','{"supplier":"mine","amount":1}',NULL,'{"args":{"supplier":"mine","amount":1}}','Receipt for mine.');
INSERT INTO "batch_rows" VALUES(15,3,'unknown','{"supplier":"forge","amount":2}',NULL,'{"args":{"supplier":"forge","amount":2}}','It raised ConnectionError (reference 10f160b9 in the bot''s log).');
INSERT INTO "batch_rows" VALUES(15,4,'done','{"supplier":"dock","amount":3}',NULL,'{"args":{"supplier":"dock","amount":3}}','Receipt for dock.');
INSERT INTO "batch_rows" VALUES(16,2,'done','{"supplier":"orchard","amount":4}',NULL,'{"args":{"supplier":"orchard","amount":4}}','Receipt for orchard.');
INSERT INTO "batch_rows" VALUES(16,3,'failed','{"supplier":"bakery","amount":5}',NULL,'{"args":{"supplier":"bakery","amount":5}}','Lena Lead recorded that it did not happen.');
INSERT INTO "batch_rows" VALUES(17,2,'waiting','{"sku":"cup","cents":110}','{"before":{"cents":500},"after":{"cents":110}}','{"args":{"sku":"cup","cents":110},"before":{"cents":500},"after":{"cents":110}}','');
INSERT INTO "batch_rows" VALUES(17,3,'rejected','{"sku":"ghost","cents":5}',NULL,'{}','No such product.');
INSERT INTO "batch_rows" VALUES(17,4,'waiting','{"sku":"bowl","cents":120}','{"before":{"cents":500},"after":{"cents":120}}','{"args":{"sku":"bowl","cents":120},"before":{"cents":500},"after":{"cents":120}}','');
INSERT INTO "batch_rows" VALUES(18,2,'done','{"account":"east","amount":10}',NULL,'{"args":{"account":"east","amount":10}}','Receipt for east.');
INSERT INTO "batch_rows" VALUES(18,3,'done','{"account":"west","amount":20}',NULL,'{"args":{"account":"west","amount":20}}','Receipt for west.');
INSERT INTO "batch_rows" VALUES(18,4,'rejected','{"account":"nowhere","amount":"lots"}',NULL,'{}','amount: "lots" is not a number. Write it like 1234.50.');
INSERT INTO "batch_rows" VALUES(18,5,'done','{"account":"centre","amount":30}',NULL,'{"args":{"account":"centre","amount":30}}','Receipt for centre.');
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id BIGINT NOT NULL REFERENCES conversations,
    requester_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    turn_id BIGINT REFERENCES turns,
    step_id BIGINT REFERENCES steps,
    provider_id TEXT,
    link TEXT,
    linked_id BIGINT REFERENCES calls,
    tool TEXT NOT NULL,
    is_write BOOLEAN NOT NULL,
    is_private BOOLEAN NOT NULL,
    is_batch BOOLEAN NOT NULL,
    can_undo BOOLEAN NOT NULL,
    proposed TEXT,
    idempotency_key TEXT NOT NULL,
    state TEXT NOT NULL,
    revision INTEGER NOT NULL,
    digest TEXT,
    approver_ids TEXT NOT NULL DEFAULT '[]',
    decided_by TEXT,
    result TEXT,
    note TEXT NOT NULL DEFAULT '',
    told TEXT,
    created_at DOUBLE PRECISION NOT NULL,
    started_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    expires_at DOUBLE PRECISION,
    remind_at DOUBLE PRECISION,
    escalate_at DOUBLE PRECISION,
    escalated BOOLEAN NOT NULL DEFAULT FALSE,
    due_at DOUBLE PRECISION,
    deadline DOUBLE PRECISION,
    approved_at DOUBLE PRECISION,
    sensitive TEXT NOT NULL,
    is_erased BOOLEAN NOT NULL DEFAULT FALSE
);
INSERT INTO "calls" VALUES(1,1,'URITA','CGENERAL',1,1,'612509ba',NULL,NULL,'close_account',1,0,0,0,'{"account":"acme"}','df0800da-268d-4f60-869f-c773c5ba1bf5','pending',1,'94bfbd6aefa7bc727179a434a82c18e8d34dcabea2845c1007975859ab6ad71e','["UFAY","UFINN"]',NULL,NULL,'',NULL,1798376102.62863,NULL,NULL,1.79846250262831377987e+09,1.79841930262831377982e+09,NULL,0,1.79841930262831377982e+09,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(2,2,'URITA','CGENERAL',2,2,'c085ab49',NULL,NULL,'reprice',1,0,0,1,'{"sku":"kettle","cents":900}','b11f0a39-747f-4d18-bfb8-e132e8c56fd2','pending',1,'a8981aab5838c2d88d2f0d4cb57708966350a5c639ece72f820c676ad377392e','["UFAY","UFINN","ULENA"]',NULL,NULL,'',NULL,1.79837610271426463128e+09,NULL,NULL,1.79846250271412205689e+09,1.79841930271412205697e+09,NULL,0,1.79841930271412205697e+09,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(3,2,'URITA','CGENERAL',2,2,'3aeb06c0',NULL,NULL,'pay',1,0,0,0,'{"supplier":"mill","amount":70}','8645329f-57be-401c-89e3-aefa9262059e','pending',1,'0f5650fd075f183b6beadf4ea57b688d22ff503b7fdbb31253ccc9191237ee02','["UFAY","UFINN","ULENA"]',NULL,NULL,'',NULL,1.79837610271536254887e+09,NULL,NULL,1.79846250271527791021e+09,1.79841930271527791025e+09,NULL,0,1.79841930271527791025e+09,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(4,3,'URITA','CGENERAL',3,3,'bf3a3ece',NULL,NULL,'reprice',1,0,0,1,'{"sku":"mug","cents":700}','316ab822-595b-4724-b55a-c638f9ab08a5','done',1,'1b7d5623af16c928f240e644db4f8ccc398522eae312c52753c0444c49cc7bd3','["UFAY","UFINN","ULENA"]','UFINN','{"output":"Receipt for mug."}','','{"output":"Receipt for mug."}',1.79837610278106927873e+09,1.79837610283243751522e+09,1.79837610283514499659e+09,1.79846250278094506262e+09,1.79841930278094506261e+09,NULL,0,NULL,NULL,1.79837610282411193844e+09,'[]',0);
INSERT INTO "calls" VALUES(5,4,'URITA','CGENERAL',4,5,'0a4dd89d',NULL,NULL,'reprice',1,0,0,1,'{"sku":"lamp","cents":600}','361f4f9c-2e36-4f5b-ae7b-28123dc844ce','pending',2,'5a803780cfd5855f1b437453bdbf03e9e9b8f86844ee12e49aa1b61c0454b794','["UFAY","UFINN","ULENA"]',NULL,NULL,'',NULL,1.79837610289995598793e+09,NULL,NULL,1798462502.89978,1798419302.89978,NULL,0,1798419302.89978,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(6,5,'URITA','CGENERAL',5,6,'e9fb06be',NULL,NULL,'pay',1,0,0,0,'{"supplier":"quarry","amount":9}','3ec612ce-7437-4c71-a76e-910d92f2b45e','denied',1,'eb5038578440931efea18b1199c8889ee64982165870ba665a5998c0d94f3e1f','["UFAY","UFINN","ULENA"]','UFINN','{"error":"The request was denied; nothing ran. Do not propose it again. Reason: They were paid last week."}','Reason: They were paid last week.','{"error":"The request was denied; nothing ran. Do not propose it again. Reason: They were paid last week."}',1.79837610299887037273e+09,NULL,1.79837610304041957852e+09,1.79846250299871778487e+09,1.7984193029987177849e+09,NULL,0,NULL,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(7,6,'URITA','CGENERAL',6,8,'6f92cec4',NULL,NULL,'pay',1,0,0,0,'{"supplier":"farm","amount":40}','0e40c6af-3887-4e81-8832-f5aa55a3645e','unknown',1,'d4cb2771df86b2aa0294f2837305c5cbb1f5271e2df488607139a6d4cd801aba','["UFAY","UFINN","ULENA"]','UFINN','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference 6e279c92 in the bot''s log)."}','It raised ConnectionError (reference 6e279c92 in the bot''s log).','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference 6e279c92 in the bot''s log)."}',1.79837610310081505776e+09,1.79837610318130731576e+09,1.79837610346324777601e+09,1.79846250310066294673e+09,1.79841930310066294672e+09,NULL,0,NULL,NULL,1.79837610317760920528e+09,'[]',0);
INSERT INTO "calls" VALUES(8,7,'URITA','CGENERAL',7,10,'678afac2',NULL,NULL,'pay',1,0,0,0,'{"supplier":"dairy","amount":41}','37a2772a-d749-408a-b1bc-6a3b67b75bcf','done',1,'0d4089961c961923b53eb2121ebab59a7886247c19711a64ca928735c98b3eb8','["UFAY","UFINN","ULENA"]','ULENA','{"output":"Lena Lead recorded that it happened."}','Lena Lead recorded that it happened.','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference 9fd55e9a in the bot''s log)."}',1.79837610351082682609e+09,1.79837610356110072138e+09,1.79837610384071707727e+09,1.79846250351060175896e+09,1.79841930351060175891e+09,NULL,0,NULL,NULL,1.79837610354808545109e+09,'[]',0);
INSERT INTO "calls" VALUES(9,8,'URITA','CGENERAL',9,13,'0c6c9e41',NULL,NULL,'pay',1,0,0,0,'{"supplier":"brewery","amount":42}','071b7d42-ad2e-41be-a920-1ececd951280','unknown',1,'b3dcef4051e7b9c5470c742e3b249892af1aba1d179a0df00ba2a42f802b372a','["UFAY","UFINN","ULENA"]','UFINN','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference c6772d0b in the bot''s log)."}','It raised ConnectionError (reference c6772d0b in the bot''s log).','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. It raised ConnectionError (reference c6772d0b in the bot''s log)."}',1.79837610391148734097e+09,1.79837610394785070424e+09,1.79837610415142035483e+09,1.79846250391138315198e+09,1.79841930391138315201e+09,NULL,0,NULL,NULL,1.79837610394128155711e+09,'[]',0);
INSERT INTO "calls" VALUES(10,8,'URITA','CGENERAL',9,NULL,NULL,'retries',9,'pay',1,0,0,0,'{"supplier":"brewery","amount":42}','071b7d42-ad2e-41be-a920-1ececd951280','pending',1,'b3dcef4051e7b9c5470c742e3b249892af1aba1d179a0df00ba2a42f802b372a','["UFAY","UFINN","ULENA"]',NULL,NULL,'',NULL,1.79837610417229294777e+09,NULL,NULL,1.79846250417222571372e+09,1.79841930417222571375e+09,NULL,0,1.79841930417222571375e+09,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(11,9,'URITA','CGENERAL',10,15,'4d836dea',NULL,NULL,'credit',1,0,0,0,'{"account":"north","amount":100}','87bfd739-3dce-4f7b-b443-46a25ffc9dce','done',1,'0d37fe2ba394488a6c14ccf7a434fad8bd22f1fa29322dcf5b8ee6eac5d2a665','[]',NULL,'{"output":"Receipt for north."}','','{"output":"Receipt for north."}',1.79837610420557618136e+09,1.79837610421677565573e+09,1.7983761042367844582e+09,1.79846250420546865467e+09,NULL,NULL,0,NULL,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(12,10,'URITA','CGENERAL',11,17,'15a838d5',NULL,NULL,'credit',1,0,0,0,'{"account":"south","amount":50}','4b4d580a-cc8d-43ff-becf-43f02c6e1749','done',1,'d9350409b9754e672187702def416bbe4b2405671bbc47e9654834c19366076b','[]',NULL,'{"output":"Receipt for south."}','','{"output":"Receipt for south."}',1.79837610426787018781e+09,1.79837610427884793274e+09,1.79837610428861570353e+09,1.79846250426777458193e+09,NULL,NULL,0,NULL,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(13,12,'URITA','CGENERAL',12,19,'57ac259a',NULL,NULL,'set_salary',1,1,0,0,'{"employee":"Zebedee","amount":91234}','615f3b62-bc36-462c-b5a4-9e9251e7353a','pending',1,'d942d513ef48122ab51ccfc91cc239dfe7efe51e04fe33917336c7ea02acfba2','["UFAY","UFINN"]',NULL,NULL,'',NULL,1.79837610434513854975e+09,NULL,NULL,1.79846250434501934043e+09,1.79841930434501934051e+09,NULL,0,1.79841930434501934051e+09,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(14,13,'USAM','CGENERAL',13,20,'4d690264',NULL,NULL,'pay',1,0,0,0,'{}','448eb7d7-4b57-4c74-b7ec-badf74712356','done',1,NULL,'["UFAY","UFINN","ULENA"]','UFINN','{"error":"This has been erased."}','','{"error":"This has been erased."}',1.79837610438287663454e+09,1.79837610440745806691e+09,1.79837610441266727446e+09,1.79846250438276815419e+09,1.79841930438276815414e+09,NULL,0,NULL,NULL,1.79837610439840388295e+09,'[]',1);
INSERT INTO "calls" VALUES(15,14,'URITA','CGENERAL',14,22,'de62cd91',NULL,NULL,'pay',1,0,1,0,'{"file":"rows.csv","tool":"pay","columns":{"supplier":"supplier","amount":"amount"}}','5b267d42-f2b3-451f-ab9f-c41cd5fefe96','unknown',1,'d2dc9e88b0fc445090535b4c3f4254f19e27c18deab9f0dd69b373ac70aca1ef','["UFAY","UFINN","ULENA"]','UFINN','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. Rows: 2 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt."}','Rows: 2 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt.','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. Rows: 2 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt."}',1.79837610676936173435e+09,1.79837610678930807112e+09,1.7983761070933256149e+09,1.79846250676925730705e+09,1.798419306769257307e+09,NULL,0,NULL,NULL,1798376106.78691,'[]',0);
INSERT INTO "calls" VALUES(16,15,'URITA','CGENERAL',15,24,'ee8d47c5',NULL,NULL,'pay',1,0,1,0,'{"file":"rows.csv","tool":"pay","columns":{"supplier":"supplier","amount":"amount"}}','a57ada23-0cfc-4aed-9645-4ad777193c5d','done',1,'adbf05836345f0b93208bf7bc9dc93a515dcc49420646c0828b74b40ac147d68','["UFAY","UFINN","ULENA"]','ULENA','{"output":"Rows: 1 done, 1 failed. The attached file gives each row''s outcome."}','','{"error":"Outcome unknown: this may or may not have happened. Say so, and do not propose it again. A person must check, and record the answer on its card. Rows: 1 done, 1 unknown. The attached file gives each row''s outcome. Only the unknown rows are in doubt."}',1.79837610715068745613e+09,1.79837610727416515347e+09,1.79837610761546874043e+09,1.798462507150582552e+09,1.79841930715058255195e+09,NULL,0,NULL,NULL,1.79837610725610923768e+09,'[]',0);
INSERT INTO "calls" VALUES(17,16,'URITA','CGENERAL',17,27,'e970fd42',NULL,NULL,'reprice',1,0,1,0,'{"file":"rows.csv","tool":"reprice","columns":{"sku":"sku","cents":"cents"}}','152b46a9-11aa-40a1-b872-59ff51148a7c','pending',1,'fe956161bd10b7a0a4112cb8da81e672a2cea60672e51367cc08f3b6224e0802','["UFAY","UFINN","ULENA"]',NULL,NULL,'',NULL,1.79837610773182106013e+09,NULL,NULL,1.79846250773171401028e+09,1.79841930773171401018e+09,NULL,0,1.79841930773171401018e+09,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(18,17,'URITA','CGENERAL',18,28,'c0d8ab33',NULL,NULL,'credit',1,0,1,0,'{"file":"rows.csv","tool":"credit","columns":{"account":"account","amount":"amount"}}','82a32140-bcd0-4b2d-8dd7-3dadc5ab6afe','done',1,'34bd3db5c33ce5ded376b143ee59c90c92767c58988f473ef54ef3b31fea36a3','["URITA"]','URITA','{"output":"Rows: 1 rejected, 3 done. The attached file gives each row''s outcome."}','','{"output":"Rows: 1 rejected, 3 done. The attached file gives each row''s outcome."}',1.79837610781691980364e+09,1.79837610784861421592e+09,1.79837610788208436965e+09,1.79846250781678366655e+09,1.79841930781678366662e+09,NULL,0,NULL,NULL,1.79837610784591436386e+09,'[]',0);
INSERT INTO "calls" VALUES(19,18,'URITA','CGENERAL',19,30,'92bf99b0',NULL,NULL,'get_price',0,0,0,0,'{"sku":"mug"}','1da0dc09-bb22-434c-bb49-e48b30a71223','done',1,'fabc89e495dbb70b1283a9641325f32cc067e2978c831b0ad0fba5f0403114c5','[]',NULL,'{"output":700}','','{"output":700}',1.79837610793204832077e+09,1.79837610793194437033e+09,1.79837610793623781197e+09,NULL,NULL,NULL,0,NULL,NULL,NULL,'[]',0);
CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL REFERENCES calls,
    recipient TEXT NOT NULL,
    conversation_id BIGINT REFERENCES conversations,
    channel_id TEXT,
    thread_ts TEXT,
    message_ts TEXT,
    drawn TEXT NOT NULL DEFAULT '',
    failed BOOLEAN NOT NULL DEFAULT FALSE,
    UNIQUE (call_id, recipient)
);
INSERT INTO "cards" VALUES(1,1,'CGENERAL',1,'CGENERAL','1798376102.387118','1798376102.636884','956e316c4c6539d123ed47b171c758c15459a377535e28e4531bdb1bffd9ebac',0);
INSERT INTO "cards" VALUES(3,2,'CGENERAL',2,'CGENERAL','1798376102.685178','1798376102.741594','33bb3ba2eb512abb9ee67be48d2bfb146fedd3a01862bdf27e54d2bd9b7bf9cb',0);
INSERT INTO "cards" VALUES(4,3,'CGENERAL',2,'CGENERAL','1798376102.685178','1798376102.754023','1aa53df5afd2a74497efa171858081213a38014d71cb355ef72cb9897b4bb441',0);
INSERT INTO "cards" VALUES(7,4,'CGENERAL',3,'CGENERAL','1798376102.763084','1798376102.805887','91e8ebecae117df56e1dfb28b4588ee64338d52c2963e0960500dc32979b606d',0);
INSERT INTO "cards" VALUES(9,5,'CGENERAL',4,'CGENERAL','1798376102.868997','1798376102.909173','7ef1d69deea6da587646e8d9177c44d76cccb28142cc0d4bd76590c203fbdcbe',0);
INSERT INTO "cards" VALUES(13,6,'CGENERAL',5,'CGENERAL','1798376102.975311','1798376103.016564','75d8a5eaddccfe11161fd76d0460ca47d369f9619f117050d6b0885fcd306f7b',0);
INSERT INTO "cards" VALUES(15,7,'CGENERAL',6,'CGENERAL','1798376103.081301','1798376103.117816','5d1382ad6d76973c82961007d99646d2dfa35ad36f2b0e162061b60500bec5bf',0);
INSERT INTO "cards" VALUES(17,8,'CGENERAL',7,'CGENERAL','1798376103.482572','1798376103.529354','57b6d2ea2402353c7573e22031c3cecb61e53a159d4875c080dd3aa9d021072e',0);
INSERT INTO "cards" VALUES(19,9,'CGENERAL',8,'CGENERAL','1798376103.884855','1798376103.932460','f5dd8274faf7554fdbff4cf1d12dc88ca68d25047f6634abedeef1414032e8eb',0);
INSERT INTO "cards" VALUES(21,10,'CGENERAL',8,'CGENERAL','1798376103.884855','1798376104.178583','4e3e25d552e3a0ad93ab23f046eb115918452f59d0101b2d316b23ff0ee8132e',0);
INSERT INTO "cards" VALUES(23,11,'CGENERAL',9,'CGENERAL','1798376104.186495','1798376104.217564','9af4b7401324bcc3a9aed4fdce32223d4ab626912f9e6f5ac22478fe0bf5d8ab',0);
INSERT INTO "cards" VALUES(24,12,'CGENERAL',10,'CGENERAL','1798376104.253906','1798376104.279615','0418796d1005aaed871d3bcadb20eeb88cf7619061ee854d43bb9819f794286c',0);
INSERT INTO "cards" VALUES(25,13,'DURITA',12,'DURITA','1798376104.350602','1798376104.357873','9982b7dcdc2f44068557c17af59af404f0765385955f191446d9e96e43672535',0);
INSERT INTO "cards" VALUES(26,13,'UFAY',NULL,'DUFAY',NULL,'1798376104.357365','9982b7dcdc2f44068557c17af59af404f0765385955f191446d9e96e43672535',0);
INSERT INTO "cards" VALUES(27,13,'UFINN',NULL,'DUFINN',NULL,'1798376104.357619','9982b7dcdc2f44068557c17af59af404f0765385955f191446d9e96e43672535',0);
INSERT INTO "cards" VALUES(28,14,'CGENERAL',13,'CGENERAL','1798376104.364605','1798376104.387938','d802db39e3ea4daa82b21b500b9cf389223f8f6dca04de6452b40a97a286d139',0);
INSERT INTO "cards" VALUES(30,15,'CGENERAL',14,'CGENERAL','1798376106.752772','1798376106.775393','c3d490a8cc33ed2281b76ee8838ef3c5f8e7751dd9d8b19c3b517175b7d50493',0);
INSERT INTO "cards" VALUES(32,16,'CGENERAL',15,'CGENERAL','1798376107.120138','1798376107.168159','9a70d3b88dd84c3fcf1c319535d01688b32098e0a26fc11d4050250829719366',0);
INSERT INTO "cards" VALUES(34,17,'CGENERAL',16,'CGENERAL','1798376107.690097','1798376107.751251','8d7149cc55c1c4e8248b61367815e4cdfac7e757fe588c84ef0a3d676722f5c9',0);
INSERT INTO "cards" VALUES(36,18,'CGENERAL',17,'CGENERAL','1798376107.773708','1798376107.822989','21d2ebdc6b72327165bbc8b78d52eb88468fd9a4731159ab1d729153d8ffd6c5',0);
CREATE TABLE charges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL REFERENCES calls,
    cap TEXT NOT NULL,
    bucket TEXT NOT NULL,
    amount TEXT NOT NULL,
    UNIQUE (call_id, cap, bucket)
);
INSERT INTO "charges" VALUES(1,11,'10fba0ccc569f031a11240aabe5a30c9','','100');
INSERT INTO "charges" VALUES(3,12,'10fba0ccc569f031a11240aabe5a30c9','','50');
INSERT INTO "charges" VALUES(5,18,'10fba0ccc569f031a11240aabe5a30c9','','60');
CREATE TABLE clicks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL,
    revision INTEGER NOT NULL,
    seal TEXT NOT NULL,
    user_id TEXT NOT NULL,
    action TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    thread_ts TEXT,
    message_ts TEXT NOT NULL,
    reason TEXT NOT NULL,
    arguments TEXT
);
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id TEXT NOT NULL,
    thread_ts TEXT,
    is_direct BOOLEAN NOT NULL,
    is_private BOOLEAN NOT NULL DEFAULT FALSE,
    listener_id TEXT,
    active_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    window_from BIGINT NOT NULL DEFAULT 0,
    created_at DOUBLE PRECISION NOT NULL,
    UNIQUE (channel_id, thread_ts)
);
INSERT INTO "conversations" VALUES(1,'CGENERAL','1798376102.387118',0,0,'URITA',1.79837610240035486227e+09,0,1798376102.39977);
INSERT INTO "conversations" VALUES(2,'CGENERAL','1798376102.685178',0,0,'URITA',1.79837610268956589703e+09,0,1.79837610268930530544e+09);
INSERT INTO "conversations" VALUES(3,'CGENERAL','1798376102.763084',0,0,'URITA',1.79837610284804916378e+09,0,1.79837610276437067985e+09);
INSERT INTO "conversations" VALUES(4,'CGENERAL','1798376102.868997',0,0,'URITA',1.7983761028769361973e+09,0,1.7983761028700006008e+09);
INSERT INTO "conversations" VALUES(5,'CGENERAL','1798376102.975311',0,0,'URITA',1.79837610306319427497e+09,0,1.79837610297625947e+09);
INSERT INTO "conversations" VALUES(6,'CGENERAL','1798376103.081301',0,0,'URITA',1.79837610347499299049e+09,0,1.79837610308514666557e+09);
INSERT INTO "conversations" VALUES(7,'CGENERAL','1798376103.482572',0,0,'URITA',1.79837610387105107309e+09,0,1.79837610348334550852e+09);
INSERT INTO "conversations" VALUES(8,'CGENERAL','1798376103.884855',0,0,'URITA',1.79837610416358542443e+09,0,1.79837610388573193552e+09);
INSERT INTO "conversations" VALUES(9,'CGENERAL','1798376104.186495',0,0,'URITA',1.79837610424656581882e+09,0,1.79837610418717765807e+09);
INSERT INTO "conversations" VALUES(10,'CGENERAL','1798376104.253906',0,0,'URITA',1.79837610431027579305e+09,0,1.79837610425465321533e+09);
INSERT INTO "conversations" VALUES(11,'CGENERAL','1798376104.324067',0,0,'URITA',1.79837610432512879374e+09,0,1.79837610432490539553e+09);
INSERT INTO "conversations" VALUES(12,'DURITA','1798376104.350602',1,1,NULL,0.0,0,1.79837610434405565261e+09);
INSERT INTO "conversations" VALUES(13,'CGENERAL','1798376104.364605',0,0,'USAM',1.79837610442516303062e+09,0,1.79837610437059664727e+09);
INSERT INTO "conversations" VALUES(14,'CGENERAL','1798376106.752772',0,0,'URITA',1.79837610710856795311e+09,0,1798376106.75368);
INSERT INTO "conversations" VALUES(15,'CGENERAL','1798376107.120138',0,0,'URITA',1.79837610764611768726e+09,0,1.79837610712087368966e+09);
INSERT INTO "conversations" VALUES(16,'CGENERAL','1798376107.690097',0,0,'URITA',1.79837610769417929651e+09,0,1.79837610769384884839e+09);
INSERT INTO "conversations" VALUES(17,'CGENERAL','1798376107.773708',0,0,'URITA',1.79837610789818596844e+09,0,1.79837610777447438241e+09);
INSERT INTO "conversations" VALUES(18,'CGENERAL','1798376107.912992',0,0,'URITA',1.79837610794300436969e+09,0,1.79837610791392135626e+09);
CREATE TABLE feedback (
    turn_id BIGINT NOT NULL REFERENCES turns,
    user_id TEXT NOT NULL,
    is_good BOOLEAN NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn_id, user_id)
);
CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "marks" VALUES('governance','{"budgets":{"user":null,"channel":null,"overall":null},"log":{"sensitive":[],"head_channel":null},"retention":{"conversations":7776000.0,"writes":null},"access":{"guests":"none","external":"none"},"rules":[{"name":"small credits","tools":["credit"],"cap":{"max":"250","sum":"args.amount","period":2592000.0},"action":"allow"},{"tools":["close_account"],"approvers":["finance"],"quorum":2},{"tools":["set_salary"],"private":true,"approvers":["finance"]},{"tools":["credit","pay","reprice"],"approvers":["finance","leads"]}],"roles":{"admins":["UADMIN"],"auditors":[],"finance":["SFINANCE"],"leads":["ULENA"]},"model":"gemini-3.8-flash","tools":{"search_products":"read 30fcc79cee2f5689","check_stock":"read d0777261097f4d1d","look_up_order":"read d3a9c0e3810ebe6b","look_up_customer":"read 94aa0bbe9186ffb8","set_price":"write bc86eac90db4e518","refund_order":"write 6f81a68171036a4f","cancel_refund":"write 86a73adf0b85db4a","delete_customer":"write ec9c481ad92e6eba","email_send":"write f7e454ccec74d680","get_price":"read ede423493828303b","reprice":"write 40d33e7ed7cb6bed","credit":"write b7a12e75d391dbb8","pay":"write 0268b6e8ff3d1002","close_account":"write 6a69321250d6f19b","set_salary":"write c9e5dc4d47b22602"}}');
INSERT INTO "marks" VALUES('retention','[499548.0,7776000,null]');
CREATE TABLE material (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL REFERENCES turns,
    form TEXT NOT NULL,
    author_id TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    media_type TEXT NOT NULL,
    data BLOB NOT NULL
);
INSERT INTO "material" VALUES(1,14,'sheet','URITA','rows.csv','A table of 3 rows. Columns: ["supplier","amount"]
["mine","1"]
["forge","2"]
["dock","3"]','',X'7B22636F6C756D6E73223A205B22737570706C696572222C2022616D6F756E74225D2C2022726F7773223A205B5B322C205B226D696E65222C202231225D5D2C205B332C205B22666F726765222C202232225D5D2C205B342C205B22646F636B222C202233225D5D5D2C20227469746C65223A2022227D');
INSERT INTO "material" VALUES(2,15,'sheet','URITA','rows.csv','A table of 2 rows. Columns: ["supplier","amount"]
["orchard","4"]
["bakery","5"]','',X'7B22636F6C756D6E73223A205B22737570706C696572222C2022616D6F756E74225D2C2022726F7773223A205B5B322C205B226F726368617264222C202234225D5D2C205B332C205B2262616B657279222C202235225D5D5D2C20227469746C65223A2022227D');
INSERT INTO "material" VALUES(3,17,'sheet','URITA','rows.csv','A table of 3 rows. Columns: ["sku","cents"]
["cup","110"]
["ghost","5"]
["bowl","120"]','',X'7B22636F6C756D6E73223A205B22736B75222C202263656E7473225D2C2022726F7773223A205B5B322C205B22637570222C2022313130225D5D2C205B332C205B2267686F7374222C202235225D5D2C205B342C205B22626F776C222C2022313230225D5D5D2C20227469746C65223A2022227D');
INSERT INTO "material" VALUES(4,18,'sheet','URITA','rows.csv','A table of 4 rows. Columns: ["account","amount"]
["east","10"]
["west","20"]
["nowhere","lots"]
["centre","30"]','',X'7B22636F6C756D6E73223A205B226163636F756E74222C2022616D6F756E74225D2C2022726F7773223A205B5B322C205B2265617374222C20223130225D5D2C205B332C205B2277657374222C20223230225D5D2C205B342C205B226E6F7768657265222C20226C6F7473225D5D2C205B352C205B2263656E747265222C20223330225D5D5D2C20227469746C65223A2022227D');
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    form_id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    place_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL
);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tag TEXT NOT NULL,
    lane TEXT NOT NULL,
    purpose TEXT NOT NULL,
    subject_id BIGINT NOT NULL,
    text TEXT NOT NULL,
    mention TEXT,
    details TEXT,
    parts_sent INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE TABLE revisions (
    call_id BIGINT NOT NULL REFERENCES calls,
    number INTEGER NOT NULL,
    cause TEXT NOT NULL,
    arguments TEXT NOT NULL,
    digest TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    description TEXT NOT NULL,
    preview TEXT,
    facts TEXT NOT NULL,
    rule TEXT NOT NULL,
    terms TEXT,
    editors TEXT NOT NULL,
    edited_by TEXT,
    warning TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (call_id, number)
);
INSERT INTO "revisions" VALUES(1,1,'proposed','{"account":"acme"}','94bfbd6aefa7bc727179a434a82c18e8d34dcabea2845c1007975859ab6ad71e','6a69321250d6f19bb3de4751de31bc0fd74934938330f224a67e73cb2465a55d','Close an account for good.',NULL,'{"args":{"account":"acme"}}','rule 2','{"approvers":["finance"],"seats":[null,null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.7983761026294028759e+09);
INSERT INTO "revisions" VALUES(2,1,'proposed','{"sku":"kettle","cents":900}','a8981aab5838c2d88d2f0d4cb57708966350a5c639ece72f820c676ad377392e','40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111','Change one product''s price.','{"before":{"cents":500},"after":{"cents":900}}','{"args":{"sku":"kettle","cents":900},"before":{"cents":500},"after":{"cents":900}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610271480584141e+09);
INSERT INTO "revisions" VALUES(3,1,'proposed','{"supplier":"mill","amount":70}','0f5650fd075f183b6beadf4ea57b688d22ff503b7fdbb31253ccc9191237ee02','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"mill","amount":70}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610271563124657e+09);
INSERT INTO "revisions" VALUES(4,1,'proposed','{"sku":"mug","cents":700}','1b7d5623af16c928f240e644db4f8ccc398522eae312c52753c0444c49cc7bd3','40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111','Change one product''s price.','{"before":{"cents":500},"after":{"cents":700}}','{"args":{"sku":"mug","cents":700},"before":{"cents":500},"after":{"cents":700}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610278444600103e+09);
INSERT INTO "revisions" VALUES(5,1,'proposed','{"sku":"lamp","cents":600}','f587f00b17e0e6915e0acd9c98d72c6f4a2a8ef4f352872ee7cdc2f3c7aca454','40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111','Change one product''s price.','{"before":{"cents":500},"after":{"cents":600}}','{"args":{"sku":"lamp","cents":600},"before":{"cents":500},"after":{"cents":600}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.7983761029006376267e+09);
INSERT INTO "revisions" VALUES(5,2,'edited','{"sku":"lamp","cents":650}','5a803780cfd5855f1b437453bdbf03e9e9b8f86844ee12e49aa1b61c0454b794','40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111','Change one product''s price.','{"before":{"cents":500},"after":{"cents":650}}','{"args":{"sku":"lamp","cents":650},"before":{"cents":500},"after":{"cents":650}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','["UFINN"]','UFINN','',1.79837610294233155253e+09);
INSERT INTO "revisions" VALUES(6,1,'proposed','{"supplier":"quarry","amount":9}','eb5038578440931efea18b1199c8889ee64982165870ba665a5998c0d94f3e1f','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"quarry","amount":9}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610299940061568e+09);
INSERT INTO "revisions" VALUES(7,1,'proposed','{"supplier":"farm","amount":40}','d4cb2771df86b2aa0294f2837305c5cbb1f5271e2df488607139a6d4cd801aba','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"farm","amount":40}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610310159277914e+09);
INSERT INTO "revisions" VALUES(8,1,'proposed','{"supplier":"dairy","amount":41}','0d4089961c961923b53eb2121ebab59a7886247c19711a64ca928735c98b3eb8','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"dairy","amount":41}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610351160979266e+09);
INSERT INTO "revisions" VALUES(9,1,'proposed','{"supplier":"brewery","amount":42}','b3dcef4051e7b9c5470c742e3b249892af1aba1d179a0df00ba2a42f802b372a','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"brewery","amount":42}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610391192197797e+09);
INSERT INTO "revisions" VALUES(10,1,'proposed','{"supplier":"brewery","amount":42}','b3dcef4051e7b9c5470c742e3b249892af1aba1d179a0df00ba2a42f802b372a','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"brewery","amount":42}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'This repeats request #9, whose outcome is unknown. If that one went through, approving may do it twice.',1.7983761041725721359e+09);
INSERT INTO "revisions" VALUES(11,1,'proposed','{"account":"north","amount":100}','0d37fe2ba394488a6c14ccf7a434fad8bd22f1fa29322dcf5b8ee6eac5d2a665','b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb','Give an account some credit.',NULL,'{"args":{"account":"north","amount":100}}','rule 1 (small credits)',NULL,'[]',NULL,'',1.79837610420625376708e+09);
INSERT INTO "revisions" VALUES(12,1,'proposed','{"account":"south","amount":50}','d9350409b9754e672187702def416bbe4b2405671bbc47e9654834c19366076b','b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb','Give an account some credit.',NULL,'{"args":{"account":"south","amount":50}}','rule 1 (small credits)',NULL,'[]',NULL,'',1.79837610426826357843e+09);
INSERT INTO "revisions" VALUES(13,1,'proposed','{"employee":"Zebedee","amount":91234}','d942d513ef48122ab51ccfc91cc239dfe7efe51e04fe33917336c7ea02acfba2','c9e5dc4d47b22602fd3cfb2a79ba27359eb3deaeaa73c8ab120b4bdcd7002c64','Change an employee''s salary.',NULL,'{"args":{"employee":"Zebedee","amount":91234}}','rule 3','{"approvers":["finance"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610434546756746e+09);
INSERT INTO "revisions" VALUES(14,1,'proposed','{}','','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.7983761043833208084e+09);
INSERT INTO "revisions" VALUES(15,1,'proposed','{"sheet":"rows.csv","rows to apply":3,"rows rejected":0}','d2dc9e88b0fc445090535b4c3f4254f19e27c18deab9f0dd69b373ac70aca1ef','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.','{"samples":[{"row":2,"arguments":{"supplier":"mine","amount":1},"change":null},{"row":3,"arguments":{"supplier":"forge","amount":2},"change":null},{"row":4,"arguments":{"supplier":"dock","amount":3},"change":null}],"rejected":[]}','{"args":{"rows":"1937ab8df13877c6d69beeb78245eed8c6890137201fd75068f8dccec7230f62"}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610676985025408e+09);
INSERT INTO "revisions" VALUES(16,1,'proposed','{"sheet":"rows.csv","rows to apply":2,"rows rejected":0}','adbf05836345f0b93208bf7bc9dc93a515dcc49420646c0828b74b40ac147d68','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.','{"samples":[{"row":2,"arguments":{"supplier":"orchard","amount":4},"change":null},{"row":3,"arguments":{"supplier":"bakery","amount":5},"change":null}],"rejected":[]}','{"args":{"rows":"800d38db847dd4e8c07acb482dc69272fc03ecf6834e965a5e5e41dd87013e45"}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610715114259727e+09);
INSERT INTO "revisions" VALUES(17,1,'proposed','{"sheet":"rows.csv","rows to apply":2,"rows rejected":1}','fe956161bd10b7a0a4112cb8da81e672a2cea60672e51367cc08f3b6224e0802','40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111','Change one product''s price.','{"samples":[{"row":2,"arguments":{"sku":"cup","cents":110},"change":{"before":{"cents":500},"after":{"cents":110}}},{"row":4,"arguments":{"sku":"bowl","cents":120},"change":{"before":{"cents":500},"after":{"cents":120}}}],"rejected":[[3,"No such product."]]}','{"args":{"rows":"5045dcd509a6bc61bcc026c6741d3fd25b56b3ea6738f5dfce37cf9f917dbbae"}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610773232841492e+09);
INSERT INTO "revisions" VALUES(18,1,'proposed','{"sheet":"rows.csv","rows to apply":3,"rows rejected":1}','34bd3db5c33ce5ded376b143ee59c90c92767c58988f473ef54ef3b31fea36a3','b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb','Give an account some credit.','{"samples":[{"row":2,"arguments":{"account":"east","amount":10},"change":null},{"row":3,"arguments":{"account":"west","amount":20},"change":null},{"row":5,"arguments":{"account":"centre","amount":30},"change":null}],"rejected":[[4,"amount: \"lots\" is not a number. Write it like 1234.50."]]}','{"args":{"rows":"25810c67e1629132e72a92a0420ed755d79225c552c8c6262e820751d1bfe4ea"}}','rule 1 (small credits)','{"approvers":["requester"],"seats":[null],"self_approval":true,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610781746983531e+09);
INSERT INTO "revisions" VALUES(19,1,'proposed','{"sku":"mug"}','fabc89e495dbb70b1283a9641325f32cc067e2978c831b0ad0fba5f0403114c5','ede423493828303b3facf14a2b51e1fd2fdfc942debceb5959eaea82fd83fd88','Return one product''s price, in cents.',NULL,'{"args":{"sku":"mug"}}','the default',NULL,'[]',NULL,'',1.79837610793276953696e+09);
CREATE TABLE spending (
    day BIGINT NOT NULL,
    spender TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (day, spender)
);
INSERT INTO "spending" VALUES(20814,'URITA',50936);
INSERT INTO "spending" VALUES(20814,'CGENERAL',54218);
INSERT INTO "spending" VALUES(20814,'*',54218);
INSERT INTO "spending" VALUES(20814,'USAM',3282);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL REFERENCES turns,
    text TEXT NOT NULL,
    raw TEXT NOT NULL,
    model TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "steps" VALUES(1,1,'','{"role":"model","parts":[{"functionCall":{"name":"close_account","args":{"account":"acme"},"id":"612509ba"},"thoughtSignature":"GgsKhHZWvmhMyRE18CNjj8yTP0X2Xn7ZrOGPztdqgoO634qHXtK3ng=="}]}','gemini-3.8-flash',1.79837610262744140628e+09);
INSERT INTO "steps" VALUES(2,2,'','{"role":"model","parts":[{"functionCall":{"name":"reprice","args":{"sku":"kettle","cents":900},"id":"c085ab49"},"thoughtSignature":"V7gMIUg2lF5DsWEaQjdlxagzRzs9QC/tUrYJO5scCgURVAoOVWetzQ=="},{"functionCall":{"name":"pay","args":{"supplier":"mill","amount":70},"id":"3aeb06c0"}}]}','gemini-3.8-flash',1.7983761027136967182e+09);
INSERT INTO "steps" VALUES(3,3,'','{"role":"model","parts":[{"functionCall":{"name":"reprice","args":{"sku":"mug","cents":700},"id":"bf3a3ece"},"thoughtSignature":"UeKRWsAMj4JYLzIBZXjMw4pZl4Wsd0Ydo5yGbVqrDYduwoYiPelYkg=="}]}','gemini-3.8-flash',1.79837610278061079977e+09);
INSERT INTO "steps" VALUES(4,3,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"UVJqzqGKlzgFNw2aT2AeWqGSDAa6P96UR6ElGjdTU/MrxxmGdK9paQ=="}]}','gemini-3.8-flash',1.79837610284792160991e+09);
INSERT INTO "steps" VALUES(5,4,'','{"role":"model","parts":[{"functionCall":{"name":"reprice","args":{"sku":"lamp","cents":600},"id":"0a4dd89d"},"thoughtSignature":"lx4crPyLkcXuG/7Nzkg4zNiy/4/3ZhEd4PAmKF+Ahsn13iRmOqMsEQ=="}]}','gemini-3.8-flash',1.79837610289928603174e+09);
INSERT INTO "steps" VALUES(6,5,'','{"role":"model","parts":[{"functionCall":{"name":"pay","args":{"supplier":"quarry","amount":9},"id":"e9fb06be"},"thoughtSignature":"nfzxpyM49GVX4B/faoZsbL3BufOahGR+Md2F2Lon4wbMGfvMo3P1VA=="}]}','gemini-3.8-flash',1.79837610299831652639e+09);
INSERT INTO "steps" VALUES(7,5,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"j9hUAlgdyqi93xFB5lwtcwsUMimocDg/xDXLRUR66hHLhAarZJ28hA=="}]}','gemini-3.8-flash',1.79837610306305265431e+09);
INSERT INTO "steps" VALUES(8,6,'','{"role":"model","parts":[{"functionCall":{"name":"pay","args":{"supplier":"farm","amount":40},"id":"6f92cec4"},"thoughtSignature":"JJiSs/FbMtOLZPwl3X6vMi2H16JM0UifXFy1oXetvcAbKByN7d7G7A=="}]}','gemini-3.8-flash',1.7983761031001646519e+09);
INSERT INTO "steps" VALUES(9,6,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"5L4zCUyO6ue07R+RVXx/V5f+JNBEqmGAEv6PWCemE+PMi6KiFOlpjg=="}]}','gemini-3.8-flash',1.798376103474881649e+09);
INSERT INTO "steps" VALUES(10,7,'','{"role":"model","parts":[{"functionCall":{"name":"pay","args":{"supplier":"dairy","amount":41},"id":"678afac2"},"thoughtSignature":"ZejQ9PpL4Oe1it2NHvggga5mIG9C5cVUXbZ3L5v74NSQIN5LC/wzWw=="}]}','gemini-3.8-flash',1.79837610350986433025e+09);
INSERT INTO "steps" VALUES(11,7,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"vAQwwtHFHNM1qZPSKYdsI61TfZ9nmi8F9KKGxqJJh4zVLBzkTcK3bg=="}]}','gemini-3.8-flash',1.79837610381950902937e+09);
INSERT INTO "steps" VALUES(12,8,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"vOn1QyNvfLCLhLp+Lmjj3C+iZ62tJf/YN07rU3o19JdH6VFWTJhyvw=="}]}','gemini-3.8-flash',1.79837610387093257903e+09);
INSERT INTO "steps" VALUES(13,9,'','{"role":"model","parts":[{"functionCall":{"name":"pay","args":{"supplier":"brewery","amount":42},"id":"0c6c9e41"},"thoughtSignature":"qLDlN2PZMA9UuuP+ReZ3QWZ8VVhKSL34aRKMN9jmqFF/vOtN3eP9qw=="}]}','gemini-3.8-flash',1.79837610391106939317e+09);
INSERT INTO "steps" VALUES(14,9,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"O4oE+aKPiMkHVdjxwPnOvA0VvbmnOTLTG8eCX/4ZpJszEBugVSbRpg=="}]}','gemini-3.8-flash',1.79837610416347885126e+09);
INSERT INTO "steps" VALUES(15,10,'','{"role":"model","parts":[{"functionCall":{"name":"credit","args":{"account":"north","amount":100},"id":"4d836dea"},"thoughtSignature":"C7woIqGs8a8+kHCjRDX8Zf1KRq1PLxafPdRt1VRLpy7/MdjbMS0YIw=="}]}','gemini-3.8-flash',1.79837610420501661304e+09);
INSERT INTO "steps" VALUES(16,10,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"Z5TezQ4mIXraWYoomTGqX7HP2UrBRls7ufXXze2p5xxvwylmetKPCQ=="}]}','gemini-3.8-flash',1.79837610424645853038e+09);
INSERT INTO "steps" VALUES(17,11,'','{"role":"model","parts":[{"functionCall":{"name":"credit","args":{"account":"south","amount":50},"id":"15a838d5"},"thoughtSignature":"t+t3iRs5rCiv34eqvRAjs26ISW94GiIrpLwzygYQzr2PVaFWQhZd8g=="}]}','gemini-3.8-flash',1.79837610426744914059e+09);
INSERT INTO "steps" VALUES(18,11,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"am4mRhbsB4jCEJf3M0lTbbRtIFuAqFf9f1DpCN+uhokBBfan8d/3ag=="}]}','gemini-3.8-flash',1.79837610431014132501e+09);
INSERT INTO "steps" VALUES(19,12,'','{"role":"model","parts":[{"functionCall":{"name":"set_salary","args":{"employee":"Zebedee","amount":91234},"id":"57ac259a"},"thoughtSignature":"UYa4gfjOLLzcecRP1T38HNNyvsA/lb9Vf+/e7XvSBwGJHalwyqZcnw=="}]}','gemini-3.8-flash',1.79837610434431624407e+09);
INSERT INTO "steps" VALUES(20,13,'','{}','gemini-3.8-flash',1.79837610438243436809e+09);
INSERT INTO "steps" VALUES(21,13,'','{}','gemini-3.8-flash',1.79837610442505383486e+09);
INSERT INTO "steps" VALUES(22,14,'','{"role":"model","parts":[{"functionCall":{"name":"apply_sheet","args":{"file":"rows.csv","tool":"pay","columns":{"supplier":"supplier","amount":"amount"}},"id":"de62cd91"},"thoughtSignature":"P5WgaFXS+Q2l/ks3yYLw2j6LPmzfUh28azAT97dNBt6ZVsYnI90LCw=="}]}','gemini-3.8-flash',1.79837610676875233649e+09);
INSERT INTO "steps" VALUES(23,14,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"5iOx3ZR5J3ivxMywSAQZhINCMa2y/kmhIM8VJxqgIrHQe0liCQdkxQ=="}]}','gemini-3.8-flash',1.79837610710808753966e+09);
INSERT INTO "steps" VALUES(24,15,'','{"role":"model","parts":[{"functionCall":{"name":"apply_sheet","args":{"file":"rows.csv","tool":"pay","columns":{"supplier":"supplier","amount":"amount"}},"id":"ee8d47c5"},"thoughtSignature":"LyHHgrD7sH4HR7/ofLAngwKLf3lxWfm1+N671rIPvG3lsPXeYent2Q=="}]}','gemini-3.8-flash',1.79837610715014839177e+09);
INSERT INTO "steps" VALUES(25,15,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"1lXu6eo0bnzumNCfQlInNDc+NpylOUvNcL9LW8j+ieqtyGDlwvI7RA=="}]}','gemini-3.8-flash',1.79837610758643579476e+09);
INSERT INTO "steps" VALUES(26,16,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"0YqHRKNNgh5Qs5dFjAgRAsSNN5vvZez2pZeqdlCF8G/z9xdWP4pHmg=="}]}','gemini-3.8-flash',1.79837610764589405061e+09);
INSERT INTO "steps" VALUES(27,17,'','{"role":"model","parts":[{"functionCall":{"name":"apply_sheet","args":{"file":"rows.csv","tool":"reprice","columns":{"sku":"sku","cents":"cents"}},"id":"e970fd42"},"thoughtSignature":"ipBq829BPt8cRFwE5ls9uygA+dNA5Yuz5fT51FRgEFBrOMiXar5pBA=="}]}','gemini-3.8-flash',1.79837610773124337197e+09);
INSERT INTO "steps" VALUES(28,18,'','{"role":"model","parts":[{"functionCall":{"name":"apply_sheet","args":{"file":"rows.csv","tool":"credit","columns":{"account":"account","amount":"amount"}},"id":"c0d8ab33"},"thoughtSignature":"At9qibqJJp52pGbuF3isSLtcHeyo37QhpzThNeLzCc9xgSqm+xFVtw=="}]}','gemini-3.8-flash',1.7983761078161053658e+09);
INSERT INTO "steps" VALUES(29,18,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"cFWlx4kgc9DNU7uEGsKov7PKg+Kr4chL24ZscHUvTdAekTwG8ZzeDQ=="}]}','gemini-3.8-flash',1.79837610789808082585e+09);
INSERT INTO "steps" VALUES(30,19,'','{"role":"model","parts":[{"functionCall":{"name":"get_price","args":{"sku":"mug"},"id":"92bf99b0"},"thoughtSignature":"WvE5FpYGMNNfLcZr+v1DGy2Gl7p5n9Mn9hUcbJLxQmdS2Zxc6h0y4Q=="}]}','gemini-3.8-flash',1.7983761079318163395e+09);
INSERT INTO "steps" VALUES(31,19,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"EtIx45PJEX88tYz+UxrAanY6/xCvIOocWiOpq6RQSJfJfGGEVOg91Q=="}]}','gemini-3.8-flash',1.79837610794290900231e+09);
CREATE TABLE switches (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id BIGINT NOT NULL REFERENCES conversations,
    requester_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    thread_ts TEXT,
    message_ts TEXT,
    place BIGINT NOT NULL,
    text TEXT NOT NULL DEFAULT '',
    enclosed TEXT,
    has_material BOOLEAN NOT NULL DEFAULT FALSE,
    call_id BIGINT,
    outcome TEXT,
    state TEXT NOT NULL,
    steps INTEGER NOT NULL DEFAULT 0,
    heading TEXT NOT NULL DEFAULT '',
    notice TEXT,
    omitted BOOLEAN NOT NULL DEFAULT FALSE,
    left_id BIGINT,
    is_erased BOOLEAN NOT NULL DEFAULT FALSE,
    created_at DOUBLE PRECISION NOT NULL,
    ended_at DOUBLE PRECISION,
    UNIQUE (channel_id, message_ts)
);
INSERT INTO "turns" VALUES(1,1,'URITA','CGENERAL','1798376102.387118','1798376102.387118',1798376102387118,'please do it',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610240006613724e+09,NULL);
INSERT INTO "turns" VALUES(2,2,'URITA','CGENERAL','1798376102.685178','1798376102.685178',1798376102685178,'reprice it, then pay',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.7983761026894316673e+09,NULL);
INSERT INTO "turns" VALUES(3,3,'URITA','CGENERAL','1798376102.763084','1798376102.763084',1798376102763084,'please do it',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.7983761027647120952e+09,1.7983761028482592106e+09);
INSERT INTO "turns" VALUES(4,4,'URITA','CGENERAL','1798376102.868997','1798376102.868997',1798376102868997,'please do it',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610287015151975e+09,NULL);
INSERT INTO "turns" VALUES(5,5,'URITA','CGENERAL','1798376102.975311','1798376102.975311',1798376102975311,'please do it',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610297638249398e+09,1.79837610306332111361e+09);
INSERT INTO "turns" VALUES(6,6,'URITA','CGENERAL','1798376103.081301','1798376103.081301',1798376103081301,'please do it',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610308527588841e+09,1.79837610347510409359e+09);
INSERT INTO "turns" VALUES(7,7,'URITA','CGENERAL','1798376103.482572','1798376103.482572',1798376103482572,'please do it',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610348345565795e+09,1.79837610381977295878e+09);
INSERT INTO "turns" VALUES(8,7,'URITA','CGENERAL',NULL,NULL,1798376103482573,'',NULL,0,8,'{"output":"Lena Lead recorded that it happened."}','done',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.7983761038413262367e+09,1.79837610387115478518e+09);
INSERT INTO "turns" VALUES(9,8,'URITA','CGENERAL','1798376103.884855','1798376103.884855',1798376103884855,'please do it',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610388585615161e+09,1.79837610416368436812e+09);
INSERT INTO "turns" VALUES(10,9,'URITA','CGENERAL','1798376104.186495','1798376104.186495',1798376104186495,'credit them',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610418728280066e+09,1.79837610424666714675e+09);
INSERT INTO "turns" VALUES(11,10,'URITA','CGENERAL','1798376104.253906','1798376104.253906',1798376104253906,'credit them',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610425475621228e+09,1.79837610431038403516e+09);
INSERT INTO "turns" VALUES(12,12,'URITA','CGENERAL','1798376104.324067','1798376104.324067',1798376104324067,'a raise for Zebedee',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,11,0,1.79837610432501888275e+09,NULL);
INSERT INTO "turns" VALUES(13,13,'USAM','CGENERAL','1798376104.364605','1798376104.364605',1798376104364605,'',NULL,0,NULL,NULL,'done',2,'',NULL,1,NULL,1,1.7983761043707182408e+09,1.79837610442526030542e+09);
INSERT INTO "turns" VALUES(14,14,'URITA','CGENERAL','1798376106.752772','1798376106.752772',1798376106752772,'please do it',NULL,1,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610675383186334e+09,1.79837610710868883137e+09);
INSERT INTO "turns" VALUES(15,15,'URITA','CGENERAL','1798376107.120138','1798376107.120138',1798376107120138,'please do it',NULL,1,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610712098717687e+09,1.79837610758665657042e+09);
INSERT INTO "turns" VALUES(16,15,'URITA','CGENERAL',NULL,NULL,1798376107120139,'',NULL,0,16,'{"output":"Rows: 1 done, 1 failed. The attached file gives each row''s outcome."}','done',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610761588025088e+09,1.79837610764626216891e+09);
INSERT INTO "turns" VALUES(17,16,'URITA','CGENERAL','1798376107.690097','1798376107.690097',1798376107690097,'please do it',NULL,1,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610769400548936e+09,NULL);
INSERT INTO "turns" VALUES(18,17,'URITA','CGENERAL','1798376107.773708','1798376107.773708',1798376107773708,'please do it',NULL,1,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610777459478384e+09,1.79837610789828944209e+09);
INSERT INTO "turns" VALUES(19,18,'URITA','CGENERAL','1798376107.912992','1798376107.912992',1798376107912992,'what does a mug cost?',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.7983761079140305519e+09,1.79837610794310140613e+09);
CREATE TABLE usage (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL,
    user_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    thinking_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
INSERT INTO "usage" VALUES(1,1,'URITA','CGENERAL','gemini-3.8-flash',1568,43,0,0,1.79837610262761878965e+09);
INSERT INTO "usage" VALUES(2,2,'URITA','CGENERAL','gemini-3.8-flash',1570,68,0,0,1.79837610271378588676e+09);
INSERT INTO "usage" VALUES(3,3,'URITA','CGENERAL','gemini-3.8-flash',1568,43,0,0,1.79837610278066611295e+09);
INSERT INTO "usage" VALUES(4,3,'URITA','CGENERAL','gemini-3.8-flash',1653,25,0,0,1.79837610284800791739e+09);
INSERT INTO "usage" VALUES(5,4,'URITA','CGENERAL','gemini-3.8-flash',1568,44,0,0,1.7983761028993766308e+09);
INSERT INTO "usage" VALUES(6,5,'URITA','CGENERAL','gemini-3.8-flash',1568,44,0,0,1.79837610299838519096e+09);
INSERT INTO "usage" VALUES(7,5,'URITA','CGENERAL','gemini-3.8-flash',1672,25,0,0,1.7983761030631551743e+09);
INSERT INTO "usage" VALUES(8,6,'URITA','CGENERAL','gemini-3.8-flash',1568,44,0,0,1.79837610310022664073e+09);
INSERT INTO "usage" VALUES(9,6,'URITA','CGENERAL','gemini-3.8-flash',1700,25,0,0,1.79837610347495841975e+09);
INSERT INTO "usage" VALUES(10,7,'URITA','CGENERAL','gemini-3.8-flash',1568,44,0,0,1.79837610350998377802e+09);
INSERT INTO "usage" VALUES(11,7,'URITA','CGENERAL','gemini-3.8-flash',1701,25,0,0,1.79837610381961131092e+09);
INSERT INTO "usage" VALUES(12,8,'URITA','CGENERAL','gemini-3.8-flash',1882,25,0,0,1.79837610387101769441e+09);
INSERT INTO "usage" VALUES(13,9,'URITA','CGENERAL','gemini-3.8-flash',1568,45,0,0,1.79837610391111445422e+09);
INSERT INTO "usage" VALUES(14,9,'URITA','CGENERAL','gemini-3.8-flash',1701,25,0,0,1.79837610416355180736e+09);
INSERT INTO "usage" VALUES(15,10,'URITA','CGENERAL','gemini-3.8-flash',1568,45,0,0,1.79837610420506262775e+09);
INSERT INTO "usage" VALUES(16,10,'URITA','CGENERAL','gemini-3.8-flash',1654,25,0,0,1.79837610424653172487e+09);
INSERT INTO "usage" VALUES(17,11,'URITA','CGENERAL','gemini-3.8-flash',1568,45,0,0,1.79837610426749563213e+09);
INSERT INTO "usage" VALUES(18,11,'URITA','CGENERAL','gemini-3.8-flash',1654,25,0,0,1.79837610431023836132e+09);
INSERT INTO "usage" VALUES(19,12,'URITA','CGENERAL','gemini-3.8-flash',1570,47,0,0,1.79837610434451842305e+09);
INSERT INTO "usage" VALUES(20,13,'USAM','CGENERAL','gemini-3.8-flash',1564,44,0,0,1.7983761043824825287e+09);
INSERT INTO "usage" VALUES(21,13,'USAM','CGENERAL','gemini-3.8-flash',1649,25,0,0,1.79837610442513322825e+09);
INSERT INTO "usage" VALUES(22,14,'URITA','CGENERAL','gemini-3.8-flash',1866,60,0,0,1.79837610676881384848e+09);
INSERT INTO "usage" VALUES(23,14,'URITA','CGENERAL','gemini-3.8-flash',2026,25,0,0,1.79837610710852742199e+09);
INSERT INTO "usage" VALUES(24,15,'URITA','CGENERAL','gemini-3.8-flash',1860,60,0,0,1.79837610715020179748e+09);
INSERT INTO "usage" VALUES(25,15,'URITA','CGENERAL','gemini-3.8-flash',2021,25,0,0,1.79837610758652758592e+09);
INSERT INTO "usage" VALUES(26,16,'URITA','CGENERAL','gemini-3.8-flash',2228,25,0,0,1.79837610764607143398e+09);
INSERT INTO "usage" VALUES(27,17,'URITA','CGENERAL','gemini-3.8-flash',1865,58,0,0,1.79837610773130249976e+09);
INSERT INTO "usage" VALUES(28,18,'URITA','CGENERAL','gemini-3.8-flash',1875,61,0,0,1.79837610781616830829e+09);
INSERT INTO "usage" VALUES(29,18,'URITA','CGENERAL','gemini-3.8-flash',1991,25,0,0,1.79837610789815735817e+09);
INSERT INTO "usage" VALUES(30,19,'URITA','CGENERAL','gemini-3.8-flash',1570,40,0,0,1.79837610793186807632e+09);
INSERT INTO "usage" VALUES(31,19,'URITA','CGENERAL','gemini-3.8-flash',1649,25,0,0,1.79837610794297742848e+09);
CREATE TABLE votes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL,
    revision INTEGER NOT NULL,
    user_id TEXT NOT NULL,
    action TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    UNIQUE (call_id, revision, user_id, action),
    FOREIGN KEY (call_id, revision) REFERENCES revisions
);
INSERT INTO "votes" VALUES(1,1,1,'UFINN','approve',1.79837610265516471864e+09);
INSERT INTO "votes" VALUES(2,4,1,'UFINN','approve',1.79837610282400918006e+09);
INSERT INTO "votes" VALUES(3,6,1,'UFINN','deny',1.79837610304036641124e+09);
INSERT INTO "votes" VALUES(4,7,1,'UFINN','approve',1.79837610317749953267e+09);
INSERT INTO "votes" VALUES(5,8,1,'UFINN','approve',1.79837610354798460004e+09);
INSERT INTO "votes" VALUES(6,9,1,'UFINN','approve',1.79837610394117212294e+09);
INSERT INTO "votes" VALUES(7,14,1,'UFINN','approve',1.79837610439828443523e+09);
INSERT INTO "votes" VALUES(8,15,1,'UFINN','approve',1.79837610678681015965e+09);
INSERT INTO "votes" VALUES(9,16,1,'UFINN','approve',1.79837610725601172454e+09);
INSERT INTO "votes" VALUES(10,18,1,'URITA','approve',1.79837610784580397603e+09);
CREATE INDEX turns_by_conversation ON turns (conversation_id, place);
CREATE INDEX turns_by_requester ON turns (requester_id, created_at);
CREATE INDEX turns_by_age ON turns (created_at) WHERE NOT is_erased;
CREATE INDEX turns_unfinished ON turns (conversation_id, place) WHERE state <> 'done';
CREATE INDEX material_by_turn ON material (turn_id);
CREATE INDEX material_by_author ON material (author_id);
CREATE INDEX steps_by_turn ON steps (turn_id);
CREATE INDEX usage_by_time ON usage (at);
CREATE INDEX calls_by_turn ON calls (turn_id);
CREATE INDEX calls_by_state ON calls (state, tool);
CREATE INDEX calls_by_requester ON calls (requester_id, id);
CREATE INDEX calls_by_tool ON calls (tool, id);
CREATE INDEX calls_by_conversation ON calls (conversation_id);
CREATE INDEX calls_by_age ON calls (is_erased, is_write, created_at);
CREATE INDEX calls_by_link ON calls (linked_id) WHERE linked_id IS NOT NULL;
CREATE INDEX calls_unsettled ON calls (digest)
    WHERE state IN ('pending', 'approved', 'running', 'unknown');
CREATE INDEX calls_due ON calls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX clicks_by_call ON clicks (call_id, id);
CREATE INDEX charges_by_bucket ON charges (cap, bucket);
CREATE INDEX outbox_by_lane ON outbox (lane, id);
CREATE INDEX outbox_postponed ON outbox (not_before) WHERE not_before > 0;
CREATE INDEX orders_untaken ON orders (id) WHERE tool <> '';
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_call ON audit (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX audit_by_actor ON audit (actor, seq, tool, state) WHERE actor IS NOT NULL;
CREATE INDEX audit_by_requester ON audit (requester, seq, tool, state) WHERE requester IS NOT NULL;
CREATE INDEX audit_by_tool ON audit (tool, seq, state) WHERE tool IS NOT NULL;
CREATE INDEX audit_by_state ON audit (state, seq) WHERE state IS NOT NULL;
CREATE INDEX audit_content_by_keep ON audit_content (keep, seq);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('conversations',18);
INSERT INTO "sqlite_sequence" VALUES('turns',19);
INSERT INTO "sqlite_sequence" VALUES('steps',31);
INSERT INTO "sqlite_sequence" VALUES('usage',31);
INSERT INTO "sqlite_sequence" VALUES('calls',19);
INSERT INTO "sqlite_sequence" VALUES('cards',36);
INSERT INTO "sqlite_sequence" VALUES('outbox',96);
INSERT INTO "sqlite_sequence" VALUES('clicks',14);
INSERT INTO "sqlite_sequence" VALUES('votes',10);
INSERT INTO "sqlite_sequence" VALUES('charges',5);
INSERT INTO "sqlite_sequence" VALUES('material',4);
COMMIT;
